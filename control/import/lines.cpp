#include "control/import/lines.h"

#include <fmt/core.h>

#include <algorithm>

#include "control/common/encodings.h"
#include "control/common/text_file.h"
#include "control/common/whole_file.h"

namespace switchyard::import {
namespace {

constexpr std::size_t kLargestFileMiB = 256;

}  // namespace

std::string_view take_word(std::string_view& text) {
  const std::string_view word = text.substr(0, text.find_first_of(kBlanks));
  text = trimmed(text.substr(word.size()));
  return word;
}

std::string toml_string(std::string_view text) {
  std::string quoted = "\"";
  while (!text.empty()) {
    const std::size_t size = utf8_character_size(text);
    const auto first = static_cast<unsigned char>(text[0]);
    if (size == 0 || first < ' ' || first == 0x7F) {
      quoted += fmt::format("\\u{:04X}", size == 0 ? 0xFFFD : first);
    } else {
      if (first == '"' || first == '\\') quoted += '\\';
      quoted += text.substr(0, size);
    }
    text.remove_prefix(std::max<std::size_t>(size, 1));
  }
  return quoted + '"';
}

Result<std::vector<SourceLine>> lines_of(const std::string& name, std::string_view text) {
  // Mosquitto takes comments in any encoding, so only the other lines are checked.
  Result<Bytes> unmarked = without_byte_order_mark(text);
  if (!unmarked) return Error{name + ":1: " + unmarked.error().message};
  text = *unmarked;
  // A file from an old Mac ends its lines with a carriage return alone.
  const char ending = text.find('\n') == std::string_view::npos ? '\r' : '\n';
  std::vector<SourceLine> lines;
  for (std::size_t number = 1; !text.empty(); ++number) {
    const std::size_t size = std::min(text.find(ending), text.size());
    const std::string_view content = trimmed(text.substr(0, size));
    text.remove_prefix(std::min(size + 1, text.size()));
    if (content.empty() || content[0] == '#') continue;
    lines.push_back({fmt::format("{}:{}", name, number), std::string(content)});
    if (!is_utf8_text(content)) return lines.back().error("this line is not UTF-8 text");
  }
  return lines;
}

Result<std::vector<SourceLine>> read_lines(const std::filesystem::path& path) {
  Result<std::string> text = read_whole_file(path, kLargestFileMiB);
  if (!text) return text.error();
  return lines_of(path.string(), *text);
}

}  // namespace switchyard::import
