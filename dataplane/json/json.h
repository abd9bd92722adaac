// An index of a JSON text that keeps where each value lies, so that a value can be passed on as it
// was written. A parser belongs to one thread; a finished index may be read by any.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "dataplane/base/bytes.h"

#include "dataplane/base/utf8.h"

namespace switchyard::json {

// The effort of making or visiting one value, as bytes.
inline constexpr std::size_t kEffortOfAValue = 8;
inline constexpr std::size_t kDeepestJson = 256;

enum class Fault : std::uint8_t {
  bad_text,  // Empty, not UTF-8, or with a string that is open or holds a control character.
  bad_grammar,
  too_deep,
  no_memory,
};

class JsonValue;

class Json {
 public:
  JsonValue root() const;

 private:
  friend class JsonParser;
  friend class JsonValue;

  // A container is followed by its children, each with all that it holds.
  struct Node {
    std::uint32_t begin;
    std::uint32_t end;
    std::uint32_t nodes;  // Itself and its descendants.
    std::uint32_t text_size;
    std::uint32_t key_begin;  // At the opening quote. Only in an object.
    std::uint32_t key_size;
  };

  const char* source_ = nullptr;
  // The source, padded for simdjson, with each string's escapes resolved where it stands.
  std::vector<char> plain_;
  std::vector<Node> nodes_;
};

// A value, or none. It ranges over its children, and is its own iterator.
class JsonValue {
 public:
  JsonValue() = default;
  explicit operator bool() const { return node_ != nullptr; }

  bool is_object() const { return lead() == '{'; }
  bool is_array() const { return lead() == '['; }
  bool is_string() const { return lead() == '"'; }
  bool is_number() const { return lead() == '-' || (lead() >= '0' && lead() <= '9'); }
  bool is_scalar() const { return !is_object() && !is_array(); }

  std::size_t offset() const { return node_->begin; }
  Bytes raw() const { return {json_->source_ + node_->begin, node_->end - node_->begin}; }
  // Of a scalar: a string without its quotes and escapes, and any other as it was written.
  Bytes text() const { return is_string() ? plain(node_->begin, node_->text_size) : raw(); }
  // Of an object's child.
  Bytes key() const { return plain(node_->key_begin, node_->key_size); }
  Bytes raw_key_and_colon() const {
    return {json_->source_ + node_->key_begin, node_->begin - node_->key_begin};
  }

  // Of equal keys, the first. These add what they visit to `effort`.
  JsonValue member(Bytes key, std::size_t& effort) const;
  JsonValue element(std::size_t index, std::size_t& effort) const;

  JsonValue begin() const { return {json_, node_ + 1}; }
  JsonValue end() const { return {json_, node_ + node_->nodes}; }
  JsonValue operator*() const { return *this; }
  JsonValue& operator++() { return *this = end(); }
  bool operator==(const JsonValue& other) const { return node_ == other.node_; }

 private:
  friend class Json;

  JsonValue(const Json* json, const Json::Node* node) : json_(json), node_(node) {}
  char lead() const { return json_->source_[node_->begin]; }
  Bytes plain(std::size_t quote, std::size_t size) const {
    return {json_->plain_.data() + quote + 1, size};
  }

  const Json* json_ = nullptr;
  const Json::Node* node_ = nullptr;
};

inline JsonValue Json::root() const { return {this, nodes_.data()}; }

inline JsonValue JsonValue::member(Bytes key, std::size_t& effort) const {
  for (const JsonValue child : *this) {
    effort += kEffortOfAValue;
    if (child.key() == key) return child;
  }
  return {};
}

inline JsonValue JsonValue::element(std::size_t index, std::size_t& effort) const {
  for (const JsonValue child : *this) {
    effort += kEffortOfAValue;
    if (index-- == 0) return child;
  }
  return {};
}

// It and the indexes keep their memory from one text to the next.
class JsonParser {
 public:
  JsonParser();
  ~JsonParser();

  // Checks all of `text`, which must stay in place while `json` is used.
  [[nodiscard]] std::optional<Fault> parse(Bytes text, Json& json, std::size_t& effort);
  // About where the last text went wrong, or 0 after `bad_text`.
  std::size_t failed_at() const { return failed_at_; }

  // What the tokens and the index of one text may take.
  std::size_t most_bytes = SIZE_MAX;

 private:
  struct Tokenizer;
  class Indexer;

  std::unique_ptr<Tokenizer> tokenizer_;
  std::size_t failed_at_ = 0;
};

// `text`, which is UTF-8, as a JSON string.
std::string json_string(Bytes text);

}  // namespace switchyard::json
