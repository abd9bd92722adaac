#include "dataplane/access/json_scalar.h"

#include <simdjson.h>

namespace switchyard::access {
namespace {

using simdjson::ondemand::json_type;

template <typename Value>
std::optional<std::string> text_of(Value& value) {
  json_type type{};
  std::string_view text;
  if (value.type().get(type) != simdjson::SUCCESS) return {};
  if (type == json_type::string) {
    if (value.get_string().get(text) != simdjson::SUCCESS) return {};
    return std::string(text);
  }
  if (simdjson::simdjson_result<std::string_view>(value.raw_json_token()).get(text) !=
      simdjson::SUCCESS)
    return {};
  const bool is_sound = type == json_type::number ? value.get_double().error() == simdjson::SUCCESS
                        : type == json_type::boolean ? value.get_bool().error() == simdjson::SUCCESS
                                                     : false;
  if (!is_sound) return {};
  return std::string(text.substr(0, text.find_first_of(" \t\r\n")));
}

}  // namespace

std::optional<std::string> json_scalar(Bytes document, Bytes pointer) {
  // These keep their memory from one payload to the next.
  thread_local simdjson::ondemand::parser parser;
  thread_local std::string padded;
  padded.assign(document).append(simdjson::SIMDJSON_PADDING, ' ');
  simdjson::ondemand::document root;
  if (parser.iterate(padded.data(), document.size(), padded.size()).get(root) != simdjson::SUCCESS)
    return {};
  if (pointer.empty()) return text_of(root);
  simdjson::ondemand::value value;
  if (root.at_pointer(pointer).get(value) != simdjson::SUCCESS) return {};
  return text_of(value);
}

}  // namespace switchyard::access
