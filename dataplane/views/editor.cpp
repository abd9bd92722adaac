#include "dataplane/views/editor.h"

#include <utility>

#include "dataplane/json/decimal.h"

namespace switchyard::views {

std::optional<Skip> Editor::apply(const Operation& operation) {
  using Kind = Operation::Kind;
  const Pointer& path = operation.path;
  switch (operation.kind) {
    case Kind::add: return change(Change::add, path, operation.value.raw());
    case Kind::remove: return change(Change::remove, path, {});
    case Kind::replace: return change(Change::replace, path, operation.value.raw());
    case Kind::test: {
      const JsonValue found = path.find(value_, effort_);
      if (found && are_equal(found, operation.value)) return {};
      return Skip::patch_failed;
    }
    case Kind::copy:
    case Kind::move: break;
  }
  const JsonValue source = operation.from.find(value_, effort_);
  if (!source) return Skip::patch_failed;
  if (operation.kind == Kind::copy) return change(Change::add, path, source.raw());
  if (operation.from.parts == path.parts) return {};
  moved_ = source.raw();
  if (const std::optional<Skip> failure = change(Change::remove, operation.from, {}))
    return failure;
  return change(Change::add, path, moved_);
}

std::optional<Skip> Editor::insert(const Pointer& pointer, Bytes json) {
  const std::optional<Skip> failure = change(Change::replace_or_add, pointer, json);
  return failure == Skip::patch_failed ? std::nullopt : failure;
}

std::optional<Skip> Editor::change(Change kind, const Pointer& pointer, Bytes json) {
  change_ = kind;
  new_json_ = json;
  draft_->clear();
  const bool has_place = write(value_, pointer.parts);
  effort_ += draft_->size();
  if (!has_place) return Skip::patch_failed;
  if (draft_->size() > most_bytes_) return Skip::too_large;
  text_ = *draft_;
  draft_ = &drafts_[draft_ == drafts_.data() ? 1 : 0];
  const std::optional<Skip> failure = as_skip(parser_.parse(text_, index_, effort_));
  value_ = index_.root();
  return failure;
}

bool Editor::write(JsonValue value, Path path) {
  if (path.empty()) {
    *draft_ += new_json_;
    return change_ != Change::remove;  // Only the root is removed here, and a value must remain.
  }
  return value.is_object() ? write_object(value, path)
                           : value.is_array() && write_array(value, path);
}

// Later members with the same key are left out. A reader that takes the last of them would
// otherwise see what the change was meant to replace or remove.
bool Editor::write_object(JsonValue object, Path path) {
  const bool removes = path.size() == 1 && change_ == Change::remove;
  bool is_found = false;
  *draft_ += '{';
  for (const JsonValue child : object) {
    effort_ += kEffortOfAValue;
    const bool is_on_path = child.key() == path[0].key;
    if (is_on_path && (std::exchange(is_found, true) || removes)) continue;
    write_comma();
    *draft_ += child.raw_key_and_colon();
    if (!is_on_path) {
      *draft_ += child.raw();
    } else if (!write(child, path.subspan(1))) {
      return false;
    }
  }
  if (!is_found) {
    if (!may_add(path)) return false;
    write_comma();
    draft_->append(path[0].quoted_key).append(1, ':').append(new_json_);
  }
  *draft_ += '}';
  return true;
}

bool Editor::write_array(JsonValue array, Path path) {
  const std::size_t wanted = path[0].index.value_or(SIZE_MAX);
  const bool is_last = path.size() == 1;
  std::size_t count = 0;
  *draft_ += '[';
  for (const JsonValue child : array) {
    effort_ += kEffortOfAValue;
    const bool is_on_path = count++ == wanted;
    if (is_on_path && is_last && change_ == Change::remove) continue;
    write_comma();
    if (!is_on_path) {
      *draft_ += child.raw();
    } else if (is_last && change_ == Change::add) {
      draft_->append(new_json_).append(1, ',').append(child.raw());
    } else if (!write(child, path.subspan(1))) {
      return false;
    }
  }
  if (wanted >= count) {
    if (!may_add(path) || (wanted != count && path[0].key != "-")) return false;
    write_comma();
    *draft_ += new_json_;
  }
  *draft_ += ']';
  return true;
}

bool Editor::may_add(Path path) const {
  return path.size() == 1 && (change_ == Change::add || change_ == Change::replace_or_add);
}

void Editor::write_comma() {
  if (draft_->back() != '{' && draft_->back() != '[') *draft_ += ',';
}

// RFC 6902, 4.6. An object that repeats a key is equal to none that a patch can hold.
bool Editor::are_equal(JsonValue found, JsonValue wanted) {
  if (wanted.is_scalar()) {
    effort_ += found.is_number() ? found.raw().size() : wanted.raw().size();
    if (wanted.is_number())
      return found.is_number() && json::Decimal(found.raw()) == json::Decimal(wanted.raw());
    return found.is_string() == wanted.is_string() && found.text() == wanted.text();
  }
  if (found.is_scalar() || found.is_object() != wanted.is_object()) return false;
  JsonValue child = found.begin();
  for (const JsonValue wanted_child : wanted) {
    if (child == found.end()) return false;
    effort_ += kEffortOfAValue;
    if (wanted.is_array() && !are_equal(child, wanted_child)) return false;
    ++child;
  }
  if (child != found.end()) return false;
  if (wanted.is_array()) return true;
  // The sizes are equal, so it is the patch that bounds this search, and not the payload.
  for (const JsonValue wanted_child : wanted) {
    child = found.member(wanted_child.key(), effort_);
    if (!child || !are_equal(child, wanted_child)) return false;
  }
  return true;
}

}  // namespace switchyard::views
