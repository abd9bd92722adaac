#include "control/remote/invocation.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <iostream>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "control/remote/answers.h"
#include "control/remote/table.h"
#include "dataplane/api/base64.h"
#include "dataplane/api/client.h"

namespace switchyard::remote {
namespace {

using Json = nlohmann::json;

constexpr int kNotFound = 404;
constexpr int kDeepestFile = 128;

struct Request {
  std::string path;
  std::string query;  // Each parameter is followed by `&`.
  Json body = Json::object();
  std::optional<std::string> document;
  bool merges = true;
};

template <typename T>
T or_throw(Result<T> result) {
  if (!result) throw std::runtime_error(result.error().message);
  return std::move(*result);
}

std::string percent_encoded(std::string_view text) {
  std::string encoded;
  for (const unsigned char byte : text) {
    const bool is_plain = std::isalnum(byte) != 0 || byte == '-' || byte == '_';
    encoded += is_plain ? std::string(1, static_cast<char>(byte)) : fmt::format("%{:02X}", byte);
  }
  return encoded;
}

std::string input_line() {
  std::string line;
  std::getline(std::cin, line);
  if (line.ends_with('\r')) line.pop_back();
  return line;
}

// Without a byte-order mark, CRs at the ends of lines, or the last line's end.
std::string text_of_file(const std::string& path) {
  const std::string bytes = or_throw(read_input(path));
  if (!mqtt::is_valid_text(bytes)) throw std::runtime_error(path + " is not text in UTF-8");
  std::string text;
  for (const char byte : bytes.substr(bytes.starts_with("\xEF\xBB\xBF") ? 3 : 0)) {
    if (byte == '\n' && text.ends_with('\r')) text.pop_back();
    text += byte;
  }
  return text.substr(0, text.find_last_not_of('\n') + 1);
}

Json json_of_file(const std::string& path) {
  const std::string text = text_of_file(path);
  std::vector<std::set<std::string>> names;  // Of each object that is open.
  const auto check = [&](int depth, Json::parse_event_t event, Json& value) {
    // Writing a value out again recurses, and the broker takes no deeper one.
    if (depth > kDeepestFile) throw std::runtime_error(path + " is nested too deep");
    if (event == Json::parse_event_t::object_start) names.emplace_back();
    if (event == Json::parse_event_t::object_end) names.pop_back();
    if (event == Json::parse_event_t::key && !names.back().insert(value.get<std::string>()).second)
      throw std::runtime_error(fmt::format("{}: the name {} is given twice", path, value.dump()));
    return true;
  };
  try {
    return Json::parse(text, check);
  } catch (const Json::exception& failure) {
    const std::string_view why = failure.what();
    throw std::runtime_error(
        fmt::format("{} is not JSON: {}", path, why.substr(why.find("] ") + 2)));
  }
}

void set_in_body(Json& field, const Argument& argument, const std::string& value) {
  const auto refuse = [&](const char* wanted) {
    throw std::runtime_error(fmt::format("{}: \"{}\" is not {}", argument.name, value, wanted));
  };
  const auto number_of = [&](const std::string& text) {
    std::int64_t number = 0;
    const auto [end, failure] = std::from_chars(text.data(), &text[text.size()], number);
    if (failure != std::errc{} || *end != '\0') refuse("a whole number");
    return number;
  };
  const std::size_t equals = value.find('=');
  if (argument.has_names() && equals == std::string::npos) refuse("NAME=VALUE");
  switch (argument.use) {
    case Use::file_text: field = text_of_file(value); break;
    case Use::file_json: field = json_of_file(value); break;
    case Use::bytes: field = to_base64(value); break;
    case Use::file_bytes: field = to_base64(or_throw(read_input(value))); break;
    case Use::body_switch: field = true; break;
    case Use::input_line: field = input_line(); break;
    case Use::members: field[value.substr(0, equals)] = value.substr(equals + 1); break;
    case Use::pairs:
      field.push_back(Json::array({value.substr(0, equals), value.substr(equals + 1)}));
      break;
    case Use::number: field = number_of(value); break;
    case Use::numbers: field[value.substr(0, equals)] = number_of(value.substr(equals + 1)); break;
    case Use::texts: field.push_back(value); break;
    default: field = value;
  }
}

void set_in_path(std::string& path, const Argument& argument, std::string_view value) {
  if (value.empty()) throw std::runtime_error(argument.name + " is empty");
  const auto places = std::count(path.begin(), path.end(), '{');
  if (places == 1) {
    path.replace(path.find("{}"), 2, percent_encoded(value));
    return;
  }
  const bool fits = std::count(value.begin(), value.end(), '/') + 1 == places;
  for (std::string_view rest = value; path.find("{}") != std::string::npos;) {
    const std::string_view name = rest.substr(0, rest.find('/'));
    if (!fits || name.empty()) {
      throw std::runtime_error(fmt::format("{}: \"{}\" is not {} names with slashes between them",
                                           argument.name, value, places));
    }
    path.replace(path.find("{}"), 2, percent_encoded(name));
    rest.remove_prefix(std::min(rest.size(), name.size() + 1));
  }
}

Request make_request(const Verb& verb, const Invocation& invocation) {
  Request request{.path = "/v1" + verb.path};
  std::map<std::string, const Argument*> setters;
  for (std::size_t index = 0; index < verb.arguments.size(); ++index) {
    const Argument& argument = verb.arguments[index];
    for (const std::string& value : invocation.values[index]) {
      if (argument.use == Use::path) {
        set_in_path(request.path, argument, value);
      } else if (argument.use == Use::query || argument.use == Use::query_switch) {
        request.query += argument.key + '=' + percent_encoded(value) + '&';
      } else if (argument.use == Use::document) {
        request.document = or_throw(read_input(value));
      } else if (argument.use == Use::no_merge) {
        request.merges = false;
      } else if (const Argument* const first =
                     setters.emplace(argument.key, &argument).first->second;
                 first != &argument) {
        throw std::runtime_error(
            fmt::format("give {} or {}, not both", first->name, argument.name));
      } else {
        set_in_body(request.body[Json::json_pointer(argument.key)], argument, value);
      }
    }
  }
  if (request.document && !setters.empty())
    throw std::runtime_error(
        fmt::format("give a file or {}, not both", setters.begin()->second->name));
  return request;
}

// Null for an answer without a body.
Json accept(const Reply& reply) {
  const bool is_success = reply.status / 100 == 2;
  if (is_success && reply.body.empty()) return nullptr;
  Json answer = Json::parse(reply.body, nullptr, false);
  if (is_success && answer.is_object()) return answer;
  if (!is_success && answer.contains("detail") && answer["detail"].is_string())
    throw std::runtime_error(answer["detail"].get<std::string>());
  throw std::runtime_error(
      fmt::format("the answer, of status {}, is not a broker's (see --admin)", reply.status));
}

void keep_stored_fields(Connection& connection, const Verb& verb, Request& request) {
  const Reply reply = or_throw(connection.send("GET", request.path));
  if (reply.status == kNotFound) return;
  const Json stored = accept(reply);
  Json body = Json::object();
  for (const std::string& name : verb.kept) {
    if (stored.contains(name)) body[name] = stored[name];
  }
  // A value from a file is whole, and is not merged with the one before.
  Json whole = Json::object();
  for (const Argument& argument : verb.arguments) {
    if (argument.use == Use::file_json && request.body.contains(argument.key.substr(1)))
      whole[argument.key.substr(1)] = request.body[argument.key.substr(1)];
  }
  body.merge_patch(request.body);
  body.update(whole);
  request.body = std::move(body);
}

std::string body_of(const Verb& verb, Request& request) {
  if (request.document) return std::move(*request.document);
  if (verb.method != "PUT" && verb.method != "POST") return {};
  try {
    return request.body.dump();
  } catch (const Json::type_error&) {
    throw std::runtime_error("an argument is not UTF-8");
  }
}

Json fetch_every_page(Connection& connection, const Request& request) {
  const std::string target = request.path + '?' + request.query + "limit=10000";
  Json items = Json::array();
  for (std::string cursor;;) {
    Json page = accept(or_throw(connection.send("GET", target + cursor)));
    for (Json& item : page.at("items")) items.push_back(std::move(item));
    if (page.at("next").is_null()) break;
    cursor = "&cursor=" + percent_encoded(page["next"].get<std::string>());
  }
  Json whole;
  whole["items"] = std::move(items);
  whole["next"] = nullptr;
  return whole;
}

std::string run(const Verb& verb, const Invocation& invocation) {
  const std::unique_ptr<Connection> connection = or_throw(Connection::open(invocation.access));
  Request request = make_request(verb, invocation);
  if (verb.output == Verb::Output::list)
    return show(verb, fetch_every_page(*connection, request), invocation.wants_json);
  if (!verb.kept.empty() && request.merges && !request.document)
    keep_stored_fields(*connection, verb, request);
  const Reply reply = or_throw(
      connection->send(verb.method, request.path + '?' + request.query, body_of(verb, request)));
  return show(verb, accept(reply), invocation.wants_json);
}

}  // namespace

Result<std::string> invoke(const Verb& verb, const Invocation& invocation) {
  try {
    return run(verb, invocation);
  } catch (const std::exception& failure) {
    return Error{printable(failure.what())};
  }
}

}  // namespace switchyard::remote
