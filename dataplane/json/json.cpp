// simdjson's first stage finds the tokens, and checks the UTF-8 and that strings are closed and
// hold no control characters. Its second stage is not used: that converts numbers, refuses those
// that fit no machine type, and forgets where values lie.
#include "dataplane/json/json.h"

#include <fmt/core.h>
#include <simdjson.h>

#include <algorithm>
#include <array>
#include <bit>

#include "dataplane/json/tokens.h"

namespace switchyard::json {

// Checks the grammar and fills in the nodes. The last token is followed by one at the text's end,
// where `plain` has a NUL that fits no rule.
class JsonParser::Indexer {
 public:
  Indexer(Json& json, std::size_t size, const std::uint32_t* tokens)
      : plain_(json.plain_.data()), size_(size), token_(tokens), next_(json.nodes_.data()) {
    find_backslash(0);
  }

  std::optional<Fault> run() {
    for (;;) {
      Json::Node& node = *next_++;
      if (depth_ != 0 && closer_ == '}' && !read_key(node)) return Fault::bad_grammar;
      node.begin = *token_;
      if (peek() == '{' || peek() == '[') {
        if (depth_ == kDeepestJson) return Fault::too_deep;
        open(node);
        if (peek() != closer_) continue;
      } else if (!read_scalar(node)) {
        return Fault::bad_grammar;
      }
      while (depth_ != 0 && peek() == closer_) close();
      if (depth_ == 0) return *token_ == size_ ? std::nullopt : std::optional(Fault::bad_grammar);
      if (peek() != ',') return Fault::bad_grammar;
      ++token_;
    }
  }

  const Json::Node* next_node() const { return next_; }
  std::size_t offset() const { return *token_; }

 private:
  static char closer_of(char opener) { return opener == '{' ? '}' : ']'; }
  char peek() const { return plain_[*token_]; }

  void open(Json::Node& node) {
    open_[depth_++] = &node;
    closer_ = closer_of(peek());
    ++token_;
  }

  void close() {
    Json::Node& node = *open_[--depth_];
    node.end = *token_++ + 1;
    node.nodes = static_cast<std::uint32_t>(next_ - &node);
    if (depth_ != 0) closer_ = closer_of(plain_[open_[depth_ - 1]->begin]);
  }

  std::uint32_t end_of_token() const {
    std::uint32_t end = token_[1];
    while (end > *token_ + 1 && is_json_space(plain_[end - 1])) --end;
    return end;
  }

  bool read_key(Json::Node& node) {
    node.key_begin = *token_;
    if (peek() != '"' || !read_string(end_of_token(), node.key_size)) return false;
    ++token_;
    if (peek() != ':') return false;
    ++token_;
    return true;
  }

  bool read_scalar(Json::Node& node) {
    if (*token_ == size_) return false;
    node.end = end_of_token();
    node.nodes = 1;
    const Bytes text(plain_ + node.begin, node.end - node.begin);
    const bool is_sound = peek() == '"'  ? read_string(node.end, node.text_size)
                          : peek() > '9' ? text == "true" || text == "false" || text == "null"
                                         : is_json_number(text);
    if (is_sound) ++token_;
    return is_sound;
  }

  bool read_string(std::uint32_t end, std::uint32_t& size) {
    size = end - *token_ - 2;
    if (backslash_ >= end) return true;
    find_backslash(end);
    return unescape_in_place(plain_ + *token_ + 1, size);
  }

  void find_backslash(std::size_t from) { backslash_ = Bytes(plain_, size_).find('\\', from); }

  char* plain_;
  std::size_t size_;
  const std::uint32_t* token_;
  Json::Node* next_;
  std::size_t backslash_ = 0;  // The next one, so that most strings need no look inside.
  std::size_t depth_ = 0;
  char closer_ = 0;
  std::array<Json::Node*, kDeepestJson> open_;
};

struct JsonParser::Tokenizer {
  bool reserve(std::size_t size) {
    if (stage && size <= stage->capacity()) return true;
    const std::size_t capacity = std::bit_ceil(std::max(size, 4 * kKiB));
    if (simdjson::get_active_implementation()->create_dom_parser_implementation(
            capacity, 1, stage) == simdjson::SUCCESS)
      return true;
    stage.reset();
    return false;
  }

  std::unique_ptr<simdjson::internal::dom_parser_implementation> stage;
};

JsonParser::JsonParser() : tokenizer_(std::make_unique<Tokenizer>()) {}
JsonParser::~JsonParser() = default;

std::optional<Fault> JsonParser::parse(Bytes text, Json& json, std::size_t& effort) {
  failed_at_ = 0;
  if (text.empty()) return Fault::bad_text;
  const std::size_t token_bytes = text.size() + sizeof(std::uint32_t) * std::bit_ceil(text.size());
  if (token_bytes > most_bytes || !tokenizer_->reserve(text.size())) return Fault::no_memory;
  effort += 2 * text.size();
  json.source_ = text.data();
  const std::size_t padded_size = text.size() + simdjson::SIMDJSON_PADDING;
  if (json.plain_.size() < padded_size) json.plain_.resize(padded_size);
  *put(json.plain_.data(), text) = '\0';

  auto& stage = *tokenizer_->stage;
  if (stage.stage1(reinterpret_cast<const std::uint8_t*>(json.plain_.data()), text.size(),
                   simdjson::stage1_mode::regular) != simdjson::SUCCESS)
    return Fault::bad_text;
  // A value takes two tokens with its comma or its closer, but for the containers still open.
  const std::size_t values = stage.n_structural_indexes / 2 + 1;
  if (token_bytes + values * sizeof(Json::Node) > most_bytes) return Fault::no_memory;
  // The nodes must not move while the indexer runs.
  const std::size_t most_nodes = values + kDeepestJson + 1;
  if (json.nodes_.size() < most_nodes) json.nodes_.resize(most_nodes);
  Indexer indexer(json, text.size(), stage.structural_indexes.get());
  const std::optional<Fault> fault = indexer.run();
  effort += (indexer.next_node() - json.nodes_.data()) * kEffortOfAValue;
  failed_at_ = indexer.offset();
  return fault;
}

std::string json_string(Bytes text) {
  std::string quoted = "\"";
  for (const char byte : text) {
    if (byte == '"' || byte == '\\') quoted += '\\';
    if (static_cast<unsigned char>(byte) < ' ') {
      quoted += fmt::format("\\u{:04x}", static_cast<int>(byte));
    } else {
      quoted += byte;
    }
  }
  return quoted + '"';
}

}  // namespace switchyard::json
