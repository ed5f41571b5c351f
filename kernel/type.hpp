#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace kernhone {

// An index into a Types table, so that a record can point to itself.
using TypeId = int;
inline constexpr TypeId no_type = -1;

// Stored by number: add at the end. A union, a bit-field's storage and `void` are opaque. An enum is its
// integer. `floating` is IEEE with size 2, 4 or 8.
enum class TypeKind {
  opaque,
  boolean,
  signed_integer,
  unsigned_integer,
  floating,
  bfloat,
  pointer,
  array,
  record
};

struct Field {
  std::string name;
  std::size_t offset = 0;
  TypeId type = no_type;
};

// A type's layout in device memory.
struct Type {
  TypeKind kind = TypeKind::opaque;
  // Canonical, without top-level qualifiers: "float", "const Cell *".
  std::string spelling;
  // 0 for `void` and incomplete types.
  std::size_t size = 0;
  // What a pointer points to, or what an array holds.
  TypeId element = no_type;
  std::size_t count = 0;
  // With those of base classes, by offset.
  std::vector<Field> fields;
};

using Types = std::vector<Type>;

// A parameter's place in the launch's argument bytes.
struct Slot {
  std::size_t offset = 0;
  TypeId type = no_type;
};

inline bool is_integer(TypeKind kind) {
  return kind == TypeKind::boolean || kind == TypeKind::signed_integer || kind == TypeKind::unsigned_integer;
}

inline bool is_floating(TypeKind kind) { return kind == TypeKind::floating || kind == TypeKind::bfloat; }

// An OpenCL parameter that points to `__local` memory. Its bytes hold the size of that memory.
inline bool is_local_memory(const Type& type) {
  return type.kind == TypeKind::opaque && type.spelling == "__local";
}
// Each such parameter's memory starts at a multiple of this, and Geometry::shared holds them all.
inline constexpr std::size_t local_memory_alignment = 128;

// A part of a value that is neither a record nor an array.
struct Leaf {
  std::size_t offset = 0;
  TypeId type = no_type;
  // From the value: "", ".x", ".cells[2].mass".
  std::string path;
};

std::vector<Leaf> leaves_of(const Types& types, TypeId type);

// False of no_type.
bool holds_pointers(const Types& types, TypeId type);

}  // namespace kernhone
