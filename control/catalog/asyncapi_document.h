// An AsyncAPI document of version 2 or 3, and its channels. What is wrong
// throws a Refusal that names the place. One thread, and not a shard's.
#pragma once

#include "control/catalog/references.h"

namespace switchyard {

// On a channel or a parameter, it holds what AsyncAPI has no field for.
inline constexpr const char* kOwnExtension = "x-switchyard";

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
  DocumentReferences& references() { return references_; }

 private:
  Json root_;
  DocumentReferences references_{root_};
  bool is_version_2_ = false;
};

// Whether a text has a top-level key "asyncapi", at a glance. It throws nothing.
bool looks_like_asyncapi(Bytes text);
// In the document's order.
std::vector<std::string> asyncapi_addresses(Bytes text);

}  // namespace switchyard
