// Where a $ref leads inside one document. What is wrong throws a Refusal that names the place. One
// thread.
#pragma once

#include <map>

#include "control/common/field.h"
#include "dataplane/base/bytes.h"

namespace switchyard {

class DocumentReferences {
 public:
  // It must outlive this.
  explicit DocumentReferences(const Json& document) : document_(document) {}

  Field top() const { return Field(document_); }
  // What a reference such as "#/a/b" names, with `from` as the top. Nothing for any other form.
  std::optional<Field> find(Field from, Bytes reference);
  // In the document. `reference` is the value of a $ref.
  Field follow(const Field& reference);
  // What a value stands for: itself, unless it has a $ref.
  Field resolve(Field value);

 private:
  std::optional<Field> child(const Field& parent, const std::string& name);

  const Json& document_;
  // Of the objects that references have led through.
  std::map<const Json*, std::map<Bytes, const Json::Member*>> indexes_;
};

}  // namespace switchyard
