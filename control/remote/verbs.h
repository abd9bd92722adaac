// The verbs that call the REST API: for each, its route, and where its arguments go in the request.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace switchyard::remote {

struct Argument {
  enum class Use : std::uint8_t {
    path,          // In place of the path's {}. For several of those, names with slashes between.
    query,         // ?KEY=VALUE
    query_switch,  // ?KEY=true
    document,      // The file that it names is the whole body.
    no_merge,      // See `Verb::kept`.
    // The rest set the body at KEY, a JSON pointer.
    text,
    file_text,   // Of the file that it names, as a clean file would have it.
    file_json,   // The value in that file.
    bytes,       // As base64.
    file_bytes,  // The same, of the file that it names.
    number,
    body_switch,
    input_line,  // A switch: the first line of standard input.
    members,     // Each NAME=VALUE, in an object.
    numbers,     // The same, where each VALUE is a number.
    texts,       // Each, in an array.
    pairs,       // Each NAME=VALUE, in an array of pairs.
  };

  std::string name;  // --flag, or POSITIONAL, or [POSITIONAL] if it is optional.
  Use use;
  std::string key;
  std::string help;

  bool is_switch() const {
    return use == Use::query_switch || use == Use::body_switch || use == Use::input_line ||
           use == Use::no_merge;
  }
  bool has_names() const { return use == Use::members || use == Use::numbers || use == Use::pairs; }
  bool repeats() const { return has_names() || use == Use::texts; }
};

struct Verb {
  // A list is fetched whole, and `items` are those of one answer.
  enum class Output : std::uint8_t { fields, list, items, json };

  std::string group;  // Empty at the top level.
  std::string name;
  std::string help;
  std::string method;
  std::string path;
  std::vector<Argument> arguments;
  Output output = Output::fields;
  // Of its table. Each is a field, or several split by `|`, of which those present are shown. A dot
  // leads into an object.
  std::vector<std::string> columns;
  // Fields that are read from the broker first, since a PUT that left them out would reset them.
  std::vector<std::string> kept;
  // Of the table among its fields, where the broker gives them.
  std::vector<std::string> optional_columns;
};

using Use = Argument::Use;
using Output = Verb::Output;

const std::vector<Verb>& all_verbs();
void add_stream_verbs(std::vector<Verb>& verbs);
void add_view_verbs(std::vector<Verb>& verbs);
void add_link_verbs(std::vector<Verb>& verbs);
void add_cluster_verbs(std::vector<Verb>& verbs);
void add_event_verbs(std::vector<Verb>& verbs);
std::string help_of_group(const std::string& group);

}  // namespace switchyard::remote
