// Makes the payloads of an AsyncAPI document into schemas that stand alone. What is wrong throws a
// Refusal that names the place. One thread.
#pragma once

#include <set>

#include "control/catalog/references.h"

namespace switchyard {

// Refuses Avro, Protocol Buffers and the like.
void check_schema_format(const Field& format);

class SchemaBundler {
 public:
  // Of all the schemas that one makes.
  static constexpr std::size_t kMostBytes = 64 * kMiB;

  explicit SchemaBundler(DocumentReferences& references) : references_(references) {}

  // It allows what any of them does. What they refer to elsewhere becomes its `definitions`, once
  // however often it is used, so schemas may be recursive.
  Json bundle(const std::vector<Field>& payloads);

 private:
  struct Part {
    Field source;
    std::string place;  // In the bundle, as a reference.
  };

  Field behind_references(Field payload);
  Json copy(const Part& part);
  std::string redirect(const Field& reference, const Part& part);
  std::string place_for(const Field& target, Bytes hint);

  DocumentReferences& references_;
  std::size_t bytes_ = 0;
  // Of the bundle in hand.
  std::vector<Part> parts_;
  std::map<const Json*, std::string> places_;
  std::set<std::string> names_;
};

}  // namespace switchyard
