#include "control/common/text_file.h"

#include <algorithm>

#include "control/common/encodings.h"
#include "control/common/text.h"
#include "dataplane/base/taking.h"

namespace switchyard {
namespace {

constexpr Bytes kByteOrderMark = "\xEF\xBB\xBF";

}  // namespace

Result<std::string> read_text_file(const std::string& path, std::size_t most_mib,
                                   decltype(read_whole_file)& read) {
  Result<std::string> bytes = read(path, most_mib);
  if (!bytes) return bytes;
  Result<Bytes> text = decode_text(*bytes);
  if (!text) return Error{path + ':' + text.error().message};
  bytes->erase(0, bytes->size() - text->size());
  return bytes;
}

Result<Bytes> decode_text(Bytes bytes) {
  Result<Bytes> text = without_byte_order_mark(bytes);
  if (!text) return Error{"1: " + text.error().message};
  if (is_utf8_text(*text)) return text;
  std::size_t line = 1;
  while (is_utf8_text(take_line(*text))) ++line;
  return Error{std::to_string(line) + ": this is not text in UTF-8; save the file as that"};
}

Result<Bytes> without_byte_order_mark(Bytes bytes) {
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF"))
    return Error{"the file is UTF-16; save it as UTF-8"};
  take_prefix(bytes, kByteOrderMark);
  return bytes;
}

Bytes take_line(Bytes& text) {
  const Bytes line = text.substr(0, text.find_first_of("\r\n"));
  text.remove_prefix(line.size());
  take_prefix(text, "\r");
  take_prefix(text, "\n");
  return line;
}

Bytes secret_in(Bytes bytes) {
  take_prefix(bytes, kByteOrderMark);
  return trimmed(bytes, " \t\r\n");
}

std::optional<std::string> token_in(Bytes bytes) {
  const Bytes token = secret_in(bytes);
  const auto is_visible = [](char byte) { return byte > ' ' && byte <= '~'; };
  if (token.empty() || !std::all_of(token.begin(), token.end(), is_visible)) return {};
  return std::string(token);
}

}  // namespace switchyard
