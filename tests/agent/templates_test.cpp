#include "agent/templates.hpp"

#include <gmock/gmock.h>

#include "support/error.hpp"

namespace kernhone {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(Templates, AUsersFileWinsAndItsFieldsAreFilledOnce) {
  const TempFolder folder;
  write_file(folder.path() / "repair.md", "\xEF\xBB\xBF{{variant}}\r\nint a[][2] = {{1, 2}}; {{{task}}} {{");
  EXPECT_EQ(Templates(folder.path()).render("repair", {{"variant", "{{task}}"}, {"task", "mend"}}),
            "{{task}}\nint a[][2] = {{1, 2}}; {mend} {{");
  EXPECT_EQ(Templates(folder.path()).render("system"), built_in_templates().at("system.md"));
}

TEST(Templates, AMistakenFileOrFieldIsNamed) {
  const TempFolder folder;
  const auto reading = [&] { Templates{folder.path()}; };
  write_file(folder.path() / "propose.md", "{{kernel}}\n{{parnet}}\n");
  EXPECT_THAT(reading,
              ThrowsMessage<InputError>(HasSubstr("propose.md:2: this prompt has no field `parnet`")));
  for (const char* slip : {"{{ kernel }}", "{{Kernel}}"}) {
    write_file(folder.path() / "propose.md", slip);
    EXPECT_THAT(reading, ThrowsMessage<InputError>(HasSubstr("write it as {{kernel}}")));
  }
  write_file(folder.path() / "propose.md", "\xEF\xBB\xBF\r\n");
  EXPECT_THAT(reading, ThrowsMessage<InputError>(HasSubstr("it is empty")));
  fs::rename(folder.path() / "propose.md", folder.path() / "propose.md.txt");
  EXPECT_THAT(reading, ThrowsMessage<InputError>(HasSubstr("the closest is propose.md")));
  EXPECT_THAT([&] { Templates{folder.path() / "absent"}; }, ThrowsMessage<InputError>(HasSubstr("absent")));
}

}  // namespace
}  // namespace kernhone
