#include "control/common/json.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "control/common/encodings.h"
#include "control/common/refusal.h"
#include "control/common/text_file.h"
#include "dataplane/base/taking.h"

namespace switchyard {
namespace {

void write_text(std::string& out, std::string_view text) {
  const bool is_valid = is_utf8(text);
  out += '"';
  while (!text.empty()) {
    const auto byte = static_cast<unsigned char>(text[0]);
    const std::size_t size = is_valid ? 1 : utf8_character_size(text);
    if (size == 0) {
      out += "\xEF\xBF\xBD";
    } else if (byte < ' ') {
      out += fmt::format("\\u{:04x}", byte);
    } else {
      if (byte == '"' || byte == '\\') out += '\\';
      out.append(text.data(), size);
    }
    text.remove_prefix(std::max<std::size_t>(size, 1));
  }
  out += '"';
}

[[noreturn]] void refuse_syntax(std::string_view text, std::size_t offset) {
  const std::string_view before = text.substr(0, offset);
  const std::size_t line_start = before.rfind('\n') + 1;
  throw Refusal(Status::invalid, fmt::format("this is not JSON: it {} at line {}, column {}",
                                             offset >= text.size() ? "ends too soon" : "goes wrong",
                                             std::count(before.begin(), before.end(), '\n') + 1,
                                             before.size() - line_start + 1));
}

// The library's own value keeps the members of an object sorted.
nlohmann::json library_value(const Json& value) {
  if (const auto* const text = value.as<std::string>()) return *text;
  if (const auto* const whole = value.as<std::int64_t>()) return *whole;
  if (const auto* const large = value.as<std::uint64_t>()) return *large;
  if (const auto* const number = value.as<double>()) return *number;
  if (const auto* const flag = value.as<bool>()) return *flag;
  nlohmann::json result;
  if (const auto* const items = value.as<Json::Array>()) {
    result = nlohmann::json::array();
    for (const Json& item : *items) result.push_back(library_value(item));
  } else if (const auto* const members = value.as<Json::Object>()) {
    result = nlohmann::json::object();
    for (const auto& [name, member] : *members) result[name] = library_value(member);
  }
  return result;
}

}  // namespace

// Takes the parser's events, so that a limit stops it before the rest is read.
class JsonBuilder {
 public:
  JsonBuilder(std::string_view text, std::size_t most_values)
      : text_(text), most_values_(most_values) {}

  Json take() { return std::move(root_); }

  bool null() { return add({}); }
  bool boolean(bool flag) { return add(flag); }
  bool number_integer(std::int64_t number) { return add(number); }
  bool number_unsigned(std::uint64_t number) {
    Json value = number;
    if (number > INT64_MAX) value.value_ = number;
    return add(std::move(value));
  }
  // JSON Schema counts 8.0 and 1e9 as integers, and some writers have no other kind of number.
  bool number_float(double number, const std::string& /*text*/) {
    constexpr double kLargestExact = 0x1p53;
    const bool is_whole = std::abs(number) <= kLargestExact && std::trunc(number) == number;
    return is_whole ? add(static_cast<std::int64_t>(number)) : add(number);
  }
  bool string(const std::string& text) { return add(text); }
  static bool binary(const nlohmann::json::binary_t& /*bytes*/) { return false; }
  bool start_array(std::size_t /*size*/) { return open(Json::Array()); }
  bool start_object(std::size_t /*size*/) { return open(Json::Object()); }
  bool key(const std::string& name) {
    std::get<Json::Object>(open_.back().value_).push_back({name, {}});
    return true;
  }
  bool end_array() { return close(); }
  bool end_object() {
    std::vector<std::string_view> names;
    for (const Json::Member& member : *open_.back().as<Json::Object>())
      names.emplace_back(member.name);
    std::sort(names.begin(), names.end());
    if (const auto twice = std::adjacent_find(names.begin(), names.end()); twice != names.end())
      throw Refusal(Status::invalid, "the name " + in_quotes(*twice) + " is given twice");
    return close();
  }
  bool parse_error(std::size_t position, const std::string& /*token*/,
                   const std::exception& /*error*/) {
    refuse_syntax(text_, std::max<std::size_t>(position, 1) - 1);
  }

 private:
  bool add(Json value) {
    if (++values_ > most_values_)
      throw Refusal(Status::too_large, fmt::format("it has over {} values", most_values_));
    if (open_.empty()) {
      root_ = std::move(value);
    } else if (auto* const items = std::get_if<Json::Array>(&open_.back().value_)) {
      items->push_back(std::move(value));
    } else {
      std::get<Json::Object>(open_.back().value_).back().value = std::move(value);
    }
    return true;
  }
  bool open(Json container) {
    if (open_.size() == Json::kDeepest)
      throw Refusal(Status::invalid, fmt::format("it is nested over {} deep", Json::kDeepest));
    open_.push_back(std::move(container));
    return true;
  }
  bool close() {
    Json container = std::move(open_.back());
    open_.pop_back();
    return add(std::move(container));
  }

  std::string_view text_;
  std::size_t most_values_;
  std::vector<Json> open_;
  Json root_;
  std::size_t values_ = 0;
};

Json Json::parse(std::string_view text, std::size_t most_values) {
  text = or_refuse(without_byte_order_mark(text), Status::invalid);
  // The library would take a NUL for the end, and ignore what follows.
  if (const std::size_t nul = text.find('\0'); nul != std::string_view::npos)
    refuse_syntax(text, nul);
  JsonBuilder builder(text, most_values);
  nlohmann::json::sax_parse(text.begin(), text.end(), &builder);
  return builder.take();
}

Json::Json() = default;
Json::Json(const Json& other) = default;
Json::Json(Json&& other) noexcept = default;
Json::~Json() = default;
Json& Json::operator=(Json other) noexcept {
  value_ = std::move(other.value_);
  return *this;
}

Json::Json(bool flag) : value_(flag) {}
Json::Json(std::int64_t number) : value_(number) {}
Json::Json(double number) : value_(number) {}
Json::Json(std::string text) : value_(std::move(text)) {}
Json::Json(std::string_view text) : Json(std::string(text)) {}
Json::Json(const char* text) : Json(std::string(text)) {}
Json::Json(const std::optional<std::string>& text) {
  if (text) value_ = *text;
}
Json::Json(Array items) : value_(std::move(items)) {}
Json::Json(Object members) : value_(std::move(members)) {}

Json& Json::operator[](std::string_view name) {
  Object& members = as<Object>() != nullptr ? *as<Object>() : value_.emplace<Object>();
  const auto found = std::ranges::find(members, name, &Member::name);
  return (found != members.end() ? *found : members.emplace_back(Member{std::string(name)})).value;
}

Json& Json::at_path(std::string_view path) {
  take_prefix(path, "/");
  Json* value = this;
  while (!path.empty()) value = &(*value)[take_until(path, "/")];
  return *value;
}

void Json::push_back(Json item) {
  (as<Array>() != nullptr ? *as<Array>() : value_.emplace<Array>()).push_back(std::move(item));
}

std::string Json::dump_sorted(std::optional<int> indent) const {
  return library_value(*this).dump(indent.value_or(-1), ' ', false,
                                   nlohmann::json::error_handler_t::replace);
}

std::string Json::dump() const {
  std::string out;
  write(out);
  return out;
}

void Json::write(std::string& out) const {
  if (const auto* const text = as<std::string>()) {
    write_text(out, *text);
  } else if (const auto* const items = as<Array>()) {
    out += '[';
    for (const Json& item : *items) {
      if (&item != items->data()) out += ',';
      item.write(out);
    }
    out += ']';
  } else if (const auto* const members = as<Object>()) {
    out += '{';
    for (const Member& member : *members) {
      if (&member != members->data()) out += ',';
      write_text(out, member.name);
      out += ':';
      member.value.write(out);
    }
    out += '}';
  } else if (const auto* const whole = as<std::int64_t>()) {
    out += std::to_string(*whole);
  } else if (const auto* const large = as<std::uint64_t>()) {
    out += std::to_string(*large);
  } else if (const auto* const number = as<double>()) {
    out += fmt::format("{}", *number);
  } else if (const auto* const flag = as<bool>()) {
    out += *flag ? "true" : "false";
  } else {
    out += "null";
  }
}

const Json* member_of(const Json& value, std::string_view name) {
  if (const auto* const members = value.as<Json::Object>()) {
    for (const Json::Member& member : *members) {
      if (member.name == name) return &member.value;
    }
  }
  return nullptr;
}

const std::string* text_in(const Json& value, std::string_view name) {
  const Json* const member = member_of(value, name);
  return member != nullptr ? member->as<std::string>() : nullptr;
}

std::size_t depth_of(const Json& value) {
  std::size_t deepest = 0;
  if (const auto* const items = value.as<Json::Array>()) {
    for (const Json& item : *items) deepest = std::max(deepest, depth_of(item));
  } else if (const auto* const members = value.as<Json::Object>()) {
    for (const Json::Member& member : *members) deepest = std::max(deepest, depth_of(member.value));
  } else {
    return 0;
  }
  return deepest + 1;
}

}  // namespace switchyard
