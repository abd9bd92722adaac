#include "dataplane/views/program.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "dataplane/views/json.h"
#include "dataplane/views/limits.h"

namespace switchyard::views {
namespace {

// The size of the array or object that `text` starts with, going by its brackets and quotes.
std::size_t size_of_container(Bytes text) {
  std::size_t depth = 0;
  bool in_string = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char byte = text[at];
    if (byte == '\\') ++at;
    if (byte == '"') in_string = !in_string;
    if (in_string) continue;
    if (byte == '[' || byte == '{') ++depth;
    if ((byte == ']' || byte == '}') && --depth == 0) return at + 1;
  }
  return text.size();
}

class ClauseReader {
 public:
  ClauseReader(Scanner& scanner, Program& program, PublishOptions& options)
      : scanner_(scanner), program_(program), options_(options) {}

  bool read_clause() {
    struct Clause {
      Bytes name;
      bool (ClauseReader::*read)();
      bool is_edit = false;
    };
    static constexpr Clause kClauses[] = {
        {"patch", &ClauseReader::read_patch, true}, {"insert", &ClauseReader::read_insert, true},
        {"as", &ClauseReader::read_value},          {"throttle", &ClauseReader::read_throttle},
        {"delay", &ClauseReader::read_delay},       {"separator", &ClauseReader::read_separator},
        {"preserve", &ClauseReader::read_preserve}, {"with", &ClauseReader::read_properties}};
    const std::size_t start = scanner_.skip_space();
    for (const Clause& clause : kClauses) {
      if (!scanner_.accept(clause.name)) continue;
      return (clause.is_edit ? may_edit(clause.name, start) : is_first(clause.name, start)) &&
             (this->*clause.read)();
    }
    return refuse(
        "a clause (patch, insert, as, throttle, delay, separator, preserve or with) or the end");
  }

  // As `Scanner::expected`, but it names a clause that only Diffusion has.
  bool refuse(Bytes what) {
    const std::size_t start = scanner_.skip_space();
    for (const Bytes name : {"from", "type", "process", "set", "join"}) {
      if (scanner_.accept(name))
        return scanner_.fail(
            start,
            fmt::format("Diffusion's \"{}\" clause is not supported; expected {}", name, what));
    }
    return scanner_.expected(what);
  }

 private:
  bool is_first(Bytes name, std::size_t start) {
    return given_.insert(name).second ||
           scanner_.fail(start, fmt::format("expected \"{}\" only once", name));
  }

  bool may_edit(Bytes name, std::size_t start) {
    if (program_.value)
      return scanner_.fail(start,
                           fmt::format(R"(expected "{}" before "as", which comes last)", name));
    return program_.patches.size() + program_.inserts.size() < kMostEdits ||
           scanner_.fail(start,
                         fmt::format("expected at most {} patch and insert clauses", kMostEdits));
  }

  bool read_patch() {
    Patch& patch = *program_.patches.emplace_back(std::make_unique<Patch>());
    if (!patch.read(scanner_)) return false;
    for (const Operation& operation : patch.operations()) program_.edits.emplace_back(&operation);
    return true;
  }

  bool read_insert() {
    program_.edits.emplace_back(program_.inserts.size());
    Insert& insert = program_.inserts.emplace_back();
    if (!insert.topic.read(scanner_, Template::Use::lookup)) return false;
    if (scanner_.accept("key") && !read_pointer(insert.key)) return false;
    if (!scanner_.expect("at") || !read_pointer(insert.at)) return false;
    return !scanner_.accept("default") || read_default(insert.fallback.emplace());
  }

  bool read_pointer(Pointer& pointer) {
    const std::optional<Word> word = scanner_.word("a JSON pointer");
    return word && scanner_.compile_pointer(*word, pointer);
  }

  // JSON stands for itself. Any other word, and all that is quoted, is a string.
  bool read_default(std::string& json) {
    const std::size_t start = scanner_.skip_space();
    if (scanner_.peek() == '[' || scanner_.peek() == '{') {
      json = scanner_.rest().substr(0, size_of_container(scanner_.rest()));
      scanner_.rewind(start + json.size());
      JsonParser parser;
      Json unused;
      std::size_t effort = 0;
      return !parser.parse(json, unused, effort) ||
             scanner_.expected("valid JSON", start + parser.failed_at());
    }
    const std::optional<Word> word = scanner_.word("a value");
    if (!word) return false;
    const Bytes text = word->text;
    const bool is_json =
        is_json_number(text) || text == "true" || text == "false" || text == "null";
    json = is_json && !word->is_quoted ? word->text : json_string(text);
    return true;
  }

  bool read_value() { return read_value_directive(scanner_, program_.value.emplace()); }

  bool read_throttle() {
    if (!scanner_.expect("to")) return false;
    const auto updates = scanner_.number("a number of updates", 1, UINT32_MAX);
    if (!updates) return false;
    Throttle& throttle = options_.throttle.emplace(Throttle{.updates = *updates});
    return (scanner_.accept("update") || scanner_.expect("updates")) && scanner_.expect("every") &&
           read_period(throttle.period);
  }

  bool read_delay() { return scanner_.expect("by") && read_period(options_.delay); }

  bool read_period(Duration& period) {
    using std::chrono::seconds;
    const std::size_t start = scanner_.skip_space();
    const auto count = is_digit(scanner_.peek()) ? scanner_.number("a number", 1, UINT32_MAX) : 1;
    if (!count) return false;
    for (const auto& [name, unit] : {std::pair{"second", 1}, {"minute", 60}, {"hour", 3600}}) {
      if (!scanner_.accept(name) && !scanner_.accept(std::string(name) + 's')) continue;
      if (*count * seconds(unit) > std::chrono::hours(kLongestPeriodHours))
        return scanner_.fail(
            start, fmt::format("expected a period of at most {} hours", kLongestPeriodHours));
      period = *count * seconds(unit);
      return true;
    }
    return scanner_.expected(R"("seconds", "minutes" or "hours")");
  }

  bool read_separator() {
    const std::optional<Word> word = scanner_.word("a separator");
    if (!word) return false;
    program_.separator = word->text;
    const std::size_t wildcard = word->text.find_first_of("+#");
    return wildcard == Bytes::npos ||
           scanner_.expected("a separator without wildcards", word->offsets[wildcard]);
  }

  bool read_preserve() {
    options_.preserves_topics = true;
    return scanner_.expect("topics");
  }

  bool read_properties() {
    if (!scanner_.expect("properties")) return false;
    do {
      if (!read_property()) return false;
    } while (scanner_.accept(','));
    return true;
  }

  bool read_property() {
    const std::size_t start = scanner_.skip_space();
    const auto read = [&](Bytes name, bool (ClauseReader::*read_setting)()) {
      if (!is_first(name, start) || !scanner_.expect(':')) return false;
      scanner_.skip_space();
      const char quote = scanner_.take_quote();
      return (this->*read_setting)() && (quote == '\0' || scanner_.expect(quote));
    };
    if (scanner_.accept("qos")) return read("QOS", &ClauseReader::read_qos);
    if (scanner_.accept("retain")) return read("RETAIN", &ClauseReader::read_retain);
    if (scanner_.accept("expiry")) return read("EXPIRY", &ClauseReader::read_expiry);
    return scanner_.expected("QOS, RETAIN or EXPIRY");
  }

  bool read_qos() {
    const auto qos = scanner_.number("a QoS", 0, 2);
    if (qos) options_.qos = static_cast<std::uint8_t>(*qos);
    return qos.has_value();
  }

  bool read_retain() {
    options_.retain = scanner_.accept("true");
    return *options_.retain || scanner_.accept("false") ||
           scanner_.expected(R"("true" or "false")");
  }

  bool read_expiry() {
    const std::size_t start = scanner_.skip_space();
    const auto count = scanner_.number("a time, such as 60s,", 1, UINT32_MAX);
    if (!count) return false;
    std::uint64_t seconds = *count;
    if (!scanner_.at_gap() && Bytes(",'\"").find(scanner_.peek()) == Bytes::npos) {
      const int unit = scanner_.accept("s")   ? 1
                       : scanner_.accept("m") ? 60
                       : scanner_.accept("h") ? 3600
                       : scanner_.accept("d") ? 24 * 3600
                                              : 0;
      if (unit == 0) return scanner_.expected("the unit s, m, h or d");
      seconds *= unit;
    }
    options_.expiry_seconds = static_cast<std::uint32_t>(seconds);
    return seconds <= UINT32_MAX ||
           scanner_.expected(fmt::format("at most {} seconds", UINT32_MAX), start);
  }

  Scanner& scanner_;
  Program& program_;
  PublishOptions& options_;
  std::set<Bytes> given_;
};

}  // namespace

bool read_spec(Scanner& scanner, std::size_t readers, Program& program, PublishOptions& options) {
  ClauseReader clauses(scanner, program, options);
  if (!scanner.check_text() || !scanner.expect("map") || !program.selector.read(scanner, readers))
    return false;
  if (!scanner.accept("to")) return clauses.refuse("\"to\"");
  if (!program.topic.read(scanner, Template::Use::reference)) return false;
  for (scanner.skip_space(); !scanner.rest().empty(); scanner.skip_space()) {
    if (!clauses.read_clause()) return false;
  }
  program.keys = program.selector.keys();
  program.expands = program.topic.has(Piece::Kind::expand);
  return true;
}

}  // namespace switchyard::views
