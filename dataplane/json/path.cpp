#include "dataplane/json/path.h"

#include <array>
#include <charconv>

namespace switchyard::json {

void append_key(std::string& pointer, Bytes key, std::size_t most) {
  if (pointer.size() < most) pointer += '/';
  for (const char byte : key) {
    if (pointer.size() >= most) return;
    pointer += byte == '~' ? "~0" : byte == '/' ? "~1" : Bytes(&byte, 1);
  }
}

void append_path(std::string& pointer, JsonValue root, JsonValue value, std::size_t most) {
  for (JsonValue parent = root; parent != value;) {
    std::size_t index = 0;
    JsonValue child = parent.begin();
    for (; child.offset() + child.raw().size() <= value.offset(); ++child) ++index;
    std::array<char, 20> digits{};
    const char* const end = std::to_chars(digits.data(), digits.data() + digits.size(), index).ptr;
    append_key(pointer, parent.is_object() ? child.key() : Bytes(digits.data(), end), most);
    parent = child;
  }
}

}  // namespace switchyard::json
