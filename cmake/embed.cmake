# Run with -P by kernhone_embed.
set(rows "")
foreach(name ${FILES})
  file(READ ${ROOT}/${name} text)
  string(APPEND rows "      {\"${name}\", R\"embedded(${text})embedded\"},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"support/embedded.hpp\"
namespace kernhone {
EmbeddedFiles ${FUNCTION}() {
  static const EmbeddedFile files[] = {
${rows}  };
  return files;
}
}
")
