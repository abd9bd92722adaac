// An AsyncAPI document of version 2 or 3: its channels, and where its references lead. What is
// wrong throws a Refusal that names the place. One thread, and not a shard's.
#pragma once

#include <map>

#include "control/rules/field.h"
#include "dataplane/base/bytes.h"

namespace switchyard {

class AsyncApiDocument {
 public:
  struct Channel {
    std::string key;
    std::optional<std::string> address;  // Version 3 may leave it to run time.
    Field body;                          // Perhaps a reference.
  };

  // YAML or JSON.
  explicit AsyncApiDocument(Bytes text);
  AsyncApiDocument(const AsyncApiDocument&) = delete;
  AsyncApiDocument& operator=(const AsyncApiDocument&) = delete;

  Field root() const { return Field(root_); }
  bool is_version_2() const { return is_version_2_; }
  std::vector<Channel> channels();

  // The JSON Pointer in a $ref's text. Any but one into this document is refused.
  static std::string pointer_in(const Field& reference);
  std::optional<Field> find(Field from, Bytes pointer);
  // What a value stands for: itself, unless it has a $ref.
  Field resolve(Field value);

 private:
  std::optional<Field> child(const Field& parent, const std::string& name);

  Json root_;
  bool is_version_2_ = false;
  // Of the objects that pointers have led through.
  std::map<const Json*, std::map<Bytes, const Json::Member*>> indexes_;
};

// Whether a text has a top-level key "asyncapi", at a glance. It throws nothing.
bool looks_like_asyncapi(Bytes text);
// In the document's order.
std::vector<std::string> asyncapi_addresses(Bytes text);

}  // namespace switchyard
