#include "control/remote/invocation.h"

#include <fmt/core.h>

#include <algorithm>
#include <iostream>
#include <map>

#include "control/common/encodings.h"
#include "control/common/field.h"
#include "control/common/text.h"
#include "control/common/text_file.h"
#include "control/remote/answers.h"
#include "control/remote/table.h"
#include "dataplane/base/base64.h"

namespace switchyard::remote {
namespace {

constexpr int kNotFound = 404;

struct Request {
  std::string path;
  std::string query;  // Each parameter is followed by `&`.
  Json body = Json::Object();
  std::optional<std::string> document;
  bool merges = true;
};

template <typename T>
T or_throw(Result<T> result) {
  return or_refuse(std::move(result), Status::failed);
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
  Result<Bytes> decoded = decode_text(bytes);
  if (!decoded) throw std::runtime_error(path + " is not text in UTF-8");
  std::string text;
  for (const char byte : *decoded) {
    if (byte == '\n' && text.ends_with('\r')) text.pop_back();
    text += byte;
  }
  return text.substr(0, text.find_last_not_of('\n') + 1);
}

Json json_of_file(const std::string& path) {
  const std::string text = text_of_file(path);
  try {
    return Json::parse(text);
  } catch (const Refusal& refusal) {
    throw std::runtime_error(path + ": " + refusal.what());
  }
}

// Writing JSON would replace the bad bytes silently.
std::string as_utf8(std::string text) {
  if (!is_utf8(text)) throw std::runtime_error("an argument is not UTF-8");
  return text;
}

void set_in_body(Json& field, const Argument& argument, const std::string& value) {
  const auto refuse = [&](const char* wanted) {
    throw std::runtime_error(fmt::format("{}: \"{}\" is not {}", argument.name, value, wanted));
  };
  const auto number_of = [&](const std::string& text) {
    const auto number = parse_number<std::int64_t>(text);
    if (!number) refuse("a whole number");
    return number.value_or(0);
  };
  const std::size_t equals = value.find('=');
  if (argument.has_names() && equals == std::string::npos) refuse("NAME=VALUE");
  const auto name = [&] { return as_utf8(value.substr(0, equals)); };
  switch (argument.use) {
    case Use::file_text: field = text_of_file(value); break;
    case Use::file_json: field = json_of_file(value); break;
    case Use::bytes: field = to_base64(value); break;
    case Use::file_bytes: field = to_base64(or_throw(read_input(value))); break;
    case Use::body_switch: field = true; break;
    case Use::input_line: field = as_utf8(input_line()); break;
    case Use::members: field[name()] = as_utf8(value.substr(equals + 1)); break;
    case Use::pairs: field.push_back(Json::Array{name(), as_utf8(value.substr(equals + 1))}); break;
    case Use::number: field = number_of(value); break;
    case Use::numbers: field[name()] = number_of(value.substr(equals + 1)); break;
    case Use::texts: field.push_back(as_utf8(value)); break;
    default: field = as_utf8(value);
  }
}

void set_in_path(std::string& path, const Argument& argument, const std::string& value) {
  if (value.empty()) throw std::runtime_error(argument.name + " is empty");
  const auto places = std::ranges::count(path, '{');
  const std::vector<std::string> names = places == 1 ? std::vector{value} : split(value, '/');
  if (std::ssize(names) != places || std::ranges::count(names, "") != 0) {
    throw std::runtime_error(fmt::format("{}: \"{}\" is not {} names with slashes between them",
                                         argument.name, value, places));
  }
  for (const std::string& name : names) path.replace(path.find("{}"), 2, percent_encoded(name));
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
        set_in_body(request.body.at_path(argument.key), argument, value);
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
  if (is_success && reply.body.empty()) return {};
  Json answer;
  try {
    answer = Json::parse(reply.body, SIZE_MAX);
  } catch (const Refusal&) {
    answer = Json();  // Some other server's, which the last error names.
  }
  if (is_success && answer.as<Json::Object>() != nullptr) return answer;
  if (const std::string* const detail = text_in(answer, "detail"))
    throw std::runtime_error(*detail);
  throw std::runtime_error(
      fmt::format("the answer, of status {}, is not a broker's (see --admin)", reply.status));
}

// Objects are merged member by member, and any other value replaces the one before.
void merge_into(Json& target, const Json& patch) {
  if (const auto* const members = patch.as<Json::Object>()) {
    for (const auto& [name, value] : *members) merge_into(target[name], value);
  } else {
    target = patch;
  }
}

void keep_stored_fields(Connection& connection, const Verb& verb, Request& request) {
  const Reply reply = or_throw(connection.send("GET", request.path));
  if (reply.status == kNotFound) return;
  const Json stored = accept(reply);
  Json body = Json::Object();
  for (const std::string& name : verb.kept) {
    if (const Json* const value = member_of(stored, name)) body[name] = *value;
  }
  for (const auto& [name, value] : *request.body.as<Json::Object>()) {
    // A value from a file is whole, and is not merged with the one before.
    const bool is_whole =
        std::ranges::any_of(verb.arguments, [key = '/' + name](const Argument& each) {
          return each.use == Use::file_json && each.key == key;
        });
    if (is_whole) {
      body[name] = value;
    } else {
      merge_into(body[name], value);
    }
  }
  request.body = std::move(body);
}

std::string body_of(const Verb& verb, Request& request) {
  if (request.document) return std::move(*request.document);
  return verb.method == "PUT" || verb.method == "POST" ? request.body.dump_sorted() : "";
}

Json fetch_every_page(Connection& connection, const Request& request) {
  const std::string target = request.path + '?' + request.query + "limit=10000";
  Json whole = Json::Object{{"items", Json::Array()}, {"next"}};
  for (std::string cursor;;) {
    const Json page = accept(or_throw(connection.send("GET", target + cursor)));
    for (const Field& item : Field(page).at("items").items(SIZE_MAX))
      whole["items"].push_back(item.value());
    const std::string* const next = text_in(page, "next");
    if (next == nullptr) return whole;
    cursor = "&cursor=" + percent_encoded(*next);
  }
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
