#include "control/catalog/yaml.h"

#include <fmt/core.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <istream>
#include <map>
#include <set>

#include "control/common/encodings.h"
#include "control/common/refusal.h"
#include "control/common/text.h"
#include "control/common/text_file.h"

namespace switchyard {
namespace {

[[noreturn]] void refuse_yaml(const YAML::Mark& mark, Bytes why) {
  throw Refusal(Status::invalid,
                fmt::format("line {}, column {}: {}", mark.line + 1, mark.column + 1, why));
}

// By the core schema of YAML 1.2, where no, off and 12:30 are text, and 010 is ten. JSON has no
// .inf or .nan, so those stay text too.
Json plain_scalar(const std::string& text) {
  if (text == "true" || text == "True" || text == "TRUE") return true;
  if (text == "false" || text == "False" || text == "FALSE") return false;
  const int base = text.starts_with("0x") ? 16 : text.starts_with("0o") ? 8 : 10;
  const bool is_negative = text.starts_with('-');
  const Bytes digits = Bytes(text).substr(base != 10 ? 2 : is_negative || text.starts_with('+'));
  const std::string sign = is_negative ? "-" : "";
  if (const auto whole = parse_number<std::uint64_t>(digits, base))
    return Json::parse(sign + std::to_string(*whole));
  if (base != 10 || digits.find_first_of(".0123456789") != 0) return text;
  const auto number = parse_number<double>(digits);
  return number ? Json::parse(fmt::format("{}{}", sign, *number)) : Json(text);
}

// The library gives the escapes \_ and \N as single bytes of Latin-1.
std::string with_escapes_mended(Bytes text) {
  std::string mended;
  while (!text.empty()) {
    const std::size_t size = utf8_character_size(text);
    if (size == 0) mended += '\xC2';
    mended += text.substr(0, std::max<std::size_t>(size, 1));
    text.remove_prefix(std::max<std::size_t>(size, 1));
  }
  return mended;
}

// Takes the parser's events, so that a limit stops it before an alias is expanded.
class YamlBuilder final : public YAML::EventHandler {
 public:
  Json take() { return std::move(root_); }
  // It grows with each value.
  std::size_t spent() const { return spent_; }

 private:
  struct Open {
    bool is_map;
    YAML::anchor_t anchor;
    std::size_t spent_before;
    YAML::Mark mark;
    Json::Array items;
    Json::Object members;
    Json::Array merged;
    std::set<std::string> names;
    std::optional<std::string> key;
    bool is_merging = false;
  };
  struct Anchored {
    Json value;
    std::size_t cost;
  };
  static constexpr std::size_t kCostOfAValue = 32;

  void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    add_scalar(mark, anchor, wants_key() ? Json("null") : Json(), 0);
  }
  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    const bool is_text = tag == "!" || tag == "tag:yaml.org,2002:str";
    if (!is_text) check_tag(mark, tag);
    const std::string text = with_escapes_mended(value);
    if (wants_key()) open_.back().is_merging = !is_text && text == "<<";
    add_scalar(mark, anchor, is_text || wants_key() ? Json(text) : plain_scalar(text), text.size());
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchored_.find(anchor);
    if (found == anchored_.end()) refuse_yaml(mark, "an alias is inside its own anchor; use $ref");
    spend(mark, found->second.cost);
    check_depth(mark, depth_of(found->second.value));
    add(mark, found->second.value);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(mark, tag, anchor, false);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(mark, tag, anchor, true);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

  bool wants_key() const { return !open_.empty() && open_.back().is_map && !open_.back().key; }

  static void check_tag(const YAML::Mark& mark, const std::string& tag) {
    if (tag != "?" && tag != "!" && !tag.starts_with("tag:yaml.org,2002:"))
      refuse_yaml(mark, "the tag " + in_quotes(tag) + " has no meaning in JSON");
  }
  void check_depth(const YAML::Mark& mark, std::size_t more) const {
    if (open_.size() + more > Json::kDeepest)
      refuse_yaml(mark, fmt::format("it is nested over {} deep", Json::kDeepest));
  }
  void spend(const YAML::Mark& mark, std::size_t cost) {
    spent_ += cost;
    if (spent_ + kept_ > kLargestExpandedYaml) {
      refuse_yaml(mark, fmt::format("with its aliases expanded, it takes over {} MiB",
                                    kLargestExpandedYaml / kMiB));
    }
  }
  void remember(const YAML::Mark& mark, YAML::anchor_t anchor, const Json& value,
                std::size_t cost) {
    if (anchor == YAML::NullAnchor) return;
    kept_ += cost;
    spend(mark, 0);
    anchored_.insert_or_assign(anchor, Anchored{value, cost});
  }

  void add_scalar(const YAML::Mark& mark, YAML::anchor_t anchor, Json value, std::size_t bytes) {
    spend(mark, kCostOfAValue + bytes);
    remember(mark, anchor, value, kCostOfAValue + bytes);
    add(mark, std::move(value));
  }
  void add(const YAML::Mark& mark, Json value) {
    if (open_.empty()) {
      if (value.is_null()) return;
      if (!root_.is_null()) refuse_yaml(mark, "a second document starts here; give only one");
      root_ = std::move(value);
      return;
    }
    Open& top = open_.back();
    if (!top.is_map) {
      top.items.push_back(std::move(value));
    } else if (!top.key) {
      if (value.as<std::string>() == nullptr) refuse_yaml(mark, "a key must be text");
      top.key = *value.as<std::string>();
      if (!top.names.insert(*top.key).second)
        refuse_yaml(mark, "the key " + in_quotes(*top.key) + " is given twice");
    } else if (std::string key = *std::exchange(top.key, {}); !std::exchange(top.is_merging, {})) {
      top.members.push_back({std::move(key), std::move(value)});
    } else {
      top.merged =
          value.as<Json::Array>() != nullptr ? *value.as<Json::Array>() : Json::Array(1, value);
    }
  }

  void open(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor, bool is_map) {
    check_tag(mark, tag);
    check_depth(mark, 1);
    open_.push_back({is_map, anchor, spent_, mark});
    spend(mark, kCostOfAValue);
  }
  void close() {
    Open done = std::move(open_.back());
    open_.pop_back();
    // YAML 1.1's <<, which most readers of 1.2 have kept. The first to give a key wins.
    for (const Json& source : done.merged) {
      if (source.as<Json::Object>() == nullptr) refuse_yaml(done.mark, "<< takes only mappings");
      for (const Json::Member& member : *source.as<Json::Object>()) {
        if (done.names.insert(member.name).second) done.members.push_back(member);
      }
    }
    Json value = done.is_map ? Json(std::move(done.members)) : Json(std::move(done.items));
    remember(done.mark, done.anchor, value, spent_ - done.spent_before);
    add(done.mark, std::move(value));
  }

  std::vector<Open> open_;
  std::map<YAML::anchor_t, Anchored> anchored_;
  Json root_;
  std::size_t spent_ = 0;
  std::size_t kept_ = 0;  // For the copies of what has an anchor.
};

// The library gives no event from a [...] or {...} that might be a key until it has scanned all of
// it, and meanwhile keeps over 200 bytes for each token. This lets it scan only so far ahead.
class LimitedInput final : public std::streambuf {
 public:
  LimitedInput(std::string text, const YamlBuilder& builder)
      : text_(std::move(text)), builder_(builder) {}

 private:
  static constexpr std::size_t kMostMarksAhead = 250'000;
  // No run of tokens goes on without these.
  static constexpr Bytes kMarks = "[]{},:?&*!#'\"";

  int_type underflow() override {
    const Bytes piece = Bytes(text_).substr(given_, 4 * kKiB);
    if (piece.empty()) return traits_type::eof();
    if (std::exchange(spent_, builder_.spent()) != builder_.spent()) marks_ahead_ = 0;
    marks_ahead_ += static_cast<std::size_t>(
        std::ranges::count_if(piece, [](char byte) { return kMarks.find(byte) != Bytes::npos; }));
    if (marks_ahead_ > kMostMarksAhead) {
      throw Refusal(Status::too_large,
                    fmt::format("one value in YAML may have {} brackets, commas and other marks; "
                                "convert it to JSON",
                                kMostMarksAhead));
    }
    char* const start = &text_[given_];
    given_ += piece.size();
    setg(text_.data(), start, start + piece.size());
    return traits_type::to_int_type(*start);
  }

  std::string text_;
  const YamlBuilder& builder_;
  std::size_t given_ = 0;
  std::size_t spent_ = 0;  // The builder's, when the last piece was given.
  std::size_t marks_ahead_ = 0;
};

// YAML 1.2 ends a line at a lone CR too, and the library does not.
std::string with_line_feeds(Bytes text) {
  std::string fed(text);
  for (std::size_t at = fed.find('\r'); at != fed.npos; at = fed.find('\r', at + 1)) {
    if (!text.substr(at).starts_with("\r\n")) fed[at] = '\n';
  }
  return fed;
}

// The library's messages do not name what cannot be seen.
const char* invisible_cause(Bytes text) {
  if (text.find("\n\t") != Bytes::npos) return "; a line starts with a tab, and must use spaces";
  if (text.find(":\xC2\xA0") != Bytes::npos) return "; a colon is followed by a no-break space";
  return "";
}

}  // namespace

Json parse_yaml_or_json(Bytes text) {
  Result<Bytes> decoded = decode_text(text);
  if (!decoded) throw Refusal(Status::invalid, "line " + decoded.error().message);
  text = *decoded;
  const std::size_t start = text.find_first_not_of(" \t\r\n");
  if (start != Bytes::npos && text[start] == '{') return Json::parse(text);
  if (text.size() > kLargestYaml) {
    throw Refusal(Status::too_large,
                  fmt::format("YAML may have {} MiB; convert it to JSON", kLargestYaml / kMiB));
  }
  YamlBuilder builder;
  LimitedInput limited(with_line_feeds(text), builder);
  std::istream stream(&limited);
  try {
    YAML::Parser parser(stream);
    // After some faults, such as a stray comma, the library finds empty documents for ever.
    for (int documents = 0; parser.HandleNextDocument(builder); ++documents) {
      if (documents == 3) throw Refusal(Status::invalid, "this is not one document of YAML");
    }
  } catch (const YAML::Exception& failure) {
    refuse_yaml(failure.mark,
                "this is not YAML: " + in_quotes(failure.msg) + invisible_cause(text));
  }
  return builder.take();
}

}  // namespace switchyard
