#include "dataplane/views/mapper.h"

#include <algorithm>
#include <array>
#include <random>
#include <utility>

#include "dataplane/views/editor.h"
#include "dataplane/views/program.h"
#include "dataplane/views/seen_topics.h"
#include "dataplane/views/topic_text.h"

namespace switchyard::views {

struct Mapper::State {
  static constexpr std::size_t kEffortOfAChild = 32;
  static constexpr std::size_t kEffortBeforeAPause = 64 * kKiB;
  // Memory follows effort, so a message that took less than this has left little behind.
  static constexpr std::size_t kEffortOfALargeMessage = 4 * kMiB;

  enum class Phase : std::uint8_t { start, next_child, edit, answered, done };

  // An `expand` that is under way.
  struct Expansion {
    std::size_t piece;
    std::size_t topic_size;  // Of what comes before it.
    JsonValue parent;
    JsonValue next_child;
    std::size_t next_index;
  };

  // What an `insert` read last, which the next child often wants too.
  struct LookupResult {
    std::string topic;  // Empty for none yet.
    std::string json;   // Empty if the topic or the key is missing.
    std::optional<Skip> failure;
  };

  explicit State(std::uint64_t secret) : seed(secret) {}

  // A phase says `paused` when it has nothing to report.
  Step next() {
    const std::size_t pause_at = effort + kEffortBeforeAPause;
    for (;;) {
      if (phase == Phase::done) return Step::done;
      if (effort > pause_at) return Step::paused;
      if (phase != Phase::start && effort - effort_at_start > bounds.effort_bytes)
        return give_up(Skip::too_many_topics);
      const Step outcome = phase == Phase::next_child ? enter_child()
                           : phase == Phase::start    ? start()
                           : phase == Phase::edit     ? edit()
                                                      : take_answer();
      if (outcome != Step::paused) return outcome;
    }
  }

  Step start() {
    effort += kEffortOfAChild;
    if (!levels.has(program->topic.source_levels, effort)) return give_up(Skip::path_past_end);
    if (reads_payload && !std::exchange(is_parsed, true))
      parse_failure = as_skip(parser.parse(source_payload, source, effort));
    if (reads_payload && parse_failure) return give_up(*parse_failure);
    effort_at_start = effort;
    if (program->expands) seen.clear();
    for (std::size_t index = 0; index < program->inserts.size(); ++index)
      results[index].topic.clear();
    depth = 0;
    path.cut(0);
    return build_topic(0, source.root());
  }

  // Goes on from `first` to the template's end, or to its next `expand`.
  Step build_topic(std::size_t first, JsonValue value) {
    const std::vector<Piece>& pieces = program->topic.pieces;
    for (std::size_t index = first; index < pieces.size(); ++index) {
      const Piece& piece = pieces[index];
      if (piece.kind != Piece::Kind::expand) {
        if (!append(piece, value, path)) return pass_over(Skip::no_scalar);
        continue;
      }
      const JsonValue parent = piece.pointer.find(value, effort);
      if (!parent || parent.is_scalar()) return pass_over(Skip::nothing_to_expand);
      expansions[depth++] = {index, path.size(), parent, parent.begin(), 0};
      phase = Phase::next_child;
      return Step::paused;
    }
    return check_topic(value);
  }

  bool append(const Piece& piece, JsonValue value, TopicText& text) {
    if (piece.kind == Piece::Kind::scalar) return append_scalar(piece.pointer, value, text);
    const Bytes part =
        piece.kind == Piece::Kind::text ? piece.text : levels.span(piece.first_level, piece.levels);
    text.append(part);
    effort += part.size();
    return true;
  }

  bool append_scalar(const Pointer& pointer, JsonValue value, TopicText& text) {
    const JsonValue found = pointer.find(value, effort);
    if (!found || !found.is_scalar()) return false;
    text.append(found.text(), program->separator);
    effort += found.text().size();
    return true;
  }

  Step enter_child() {
    effort += kEffortOfAChild;
    Expansion& expansion = expansions[depth - 1];
    if (expansion.next_child == expansion.parent.end()) {
      --depth;
      leave_child();
      return Step::paused;
    }
    const JsonValue child = expansion.next_child;
    ++expansion.next_child;
    const std::size_t index = expansion.next_index++;
    path.cut(expansion.topic_size);
    const std::optional<Pointer>& label = program->topic.pieces[expansion.piece].label;
    if (!label || !append_scalar(*label, child, path)) {
      if (expansion.parent.is_object()) {
        path.append(child.key(), program->separator);
        effort += child.key().size();
      } else {
        path.append_number(index);
      }
    }
    return build_topic(expansion.piece + 1, child);
  }

  void leave_child() { phase = depth == 0 ? Phase::done : Phase::next_child; }

  Step check_topic(JsonValue value) {
    effort += path.size();
    if (!path.is_valid(bounds.topic_levels) || path.text().starts_with('$'))
      return pass_over(Skip::invalid_topic);
    if (!program->within.empty() && !program->within.selects(path.text()))
      return pass_over(Skip::outside_within);
    if (program->expands && seen.contains(path.text())) return pass_over(Skip::duplicate_topic);
    const Bytes text = program->expands ? value.raw() : source_payload;
    if (program->edits.empty()) return give(value, text);
    editor.start(value, text, bounds.payload_bytes);
    edit_index = 0;
    phase = Phase::edit;
    return Step::paused;
  }

  Step edit() {
    if (edit_index == program->edits.size()) return give(editor.value(), editor.text());
    effort += kEffortOfAChild;
    const auto& next_edit = program->edits[edit_index];
    if (const auto* operation = std::get_if<const Operation*>(&next_edit))
      return finish_edit(editor.apply(**operation));

    insert_index = *std::get_if<std::size_t>(&next_edit);
    if (!build_lookup(program->inserts[insert_index].topic)) return insert({});
    if (results[insert_index].topic == lookup.text()) return insert(results[insert_index]);
    answer.reset();
    phase = Phase::answered;
    topic = lookup.text();
    return Step::lookup;
  }

  // Only the view's own text may lead to a '$' topic.
  bool build_lookup(const Template& wanted) {
    if (!levels.has(wanted.source_levels, effort)) return false;
    lookup.cut(0);
    for (const Piece& piece : wanted.pieces) {
      if (!append(piece, editor.value(), lookup)) return false;
    }
    effort += lookup.size();
    return lookup.is_valid(bounds.topic_levels) &&
           (!lookup.text().starts_with('$') || wanted.pieces[0].kind == Piece::Kind::text);
  }

  Step take_answer() {
    LookupResult& result = results[insert_index];
    result.topic = lookup.text();
    result.json.clear();
    result.failure = answer ? as_skip(parser.parse(*answer, retained, effort)) : std::nullopt;
    if (answer && !result.failure) {
      const JsonValue found = program->inserts[insert_index].key.find(retained.root(), effort);
      if (found) result.json = found.raw();
    }
    return insert(result);
  }

  Step insert(const LookupResult& result) {
    const Insert& clause = program->inserts[insert_index];
    if (result.failure) return finish_edit(result.failure);
    if (!result.json.empty()) return finish_edit(editor.insert(clause.at, result.json));
    return finish_edit(clause.fallback ? editor.insert(clause.at, *clause.fallback) : std::nullopt);
  }

  Step finish_edit(std::optional<Skip> failure) {
    if (failure) return pass_over(*failure);
    largest_text = std::max(largest_text, editor.text().size());
    ++edit_index;
    phase = Phase::edit;
    return Step::paused;
  }

  Step give(JsonValue value, Bytes text) {
    if (program->value) {
      const JsonValue found = program->value->find(value, effort);
      text = found ? found.raw() : "null";
    }
    if (text.size() > bounds.payload_bytes) return pass_over(Skip::too_large);
    if (program->expands) {
      if (seen.size() == kMostTopicsOfAMessage ||
          seen.bytes() + path.size() > bounds.all_topics_bytes)
        return give_up(Skip::too_many_topics);
      seen.add(path.text());
    }
    topic = path.text();
    payload = text;
    leave_child();
    return Step::output;
  }

  Step pass_over(Skip reason) {
    skip = reason;
    leave_child();
    return Step::skipped;
  }

  Step give_up(Skip reason) {
    depth = 0;
    return pass_over(reason);
  }

  const std::uint64_t seed;
  // It only grows, and the others are its earlier values.
  std::size_t effort = 0;
  std::size_t effort_taken = 0;
  std::size_t effort_at_load = 0;
  std::size_t effort_at_start = 0;
  bool had_large_message = false;
  JsonParser parser;

  // The message.
  Bytes source_payload;
  bool is_parsed = false;
  std::optional<Skip> parse_failure;
  SourceLevels levels;
  Json source;

  // The view.
  const Program* program = nullptr;
  bool reads_payload = false;
  Bounds bounds;
  std::size_t largest_text = 0;
  Phase phase = Phase::done;
  std::size_t depth = 0;
  std::array<Expansion, kMostDirectives> expansions{};
  SeenTopics seen{seed};
  std::array<LookupResult, kMostEdits> results;

  // The reference topic.
  TopicText path;
  Editor editor{parser, effort};
  std::size_t edit_index = 0;
  std::size_t insert_index = 0;
  TopicText lookup;
  std::optional<Bytes> answer;
  Json retained;

  // The last step's.
  Bytes topic;
  Bytes payload;
  Skip skip = Skip::not_json;
};

Mapper::Mapper() {
  std::random_device random;
  state_ = std::make_unique<State>(std::uint64_t{random()} << 32 | random());
}

Mapper::~Mapper() = default;

void Mapper::load(Bytes topic, Bytes payload) {
  State& state = *state_;
  state.had_large_message |= state.effort - state.effort_at_load > State::kEffortOfALargeMessage;
  state.effort_at_load = state.effort;
  state.levels.load(topic);
  state.source_payload = payload;
  state.is_parsed = false;
  state.phase = State::Phase::done;
}

void Mapper::begin(const View& view, Bounds bounds) {
  state_->program = &view.program();
  state_->reads_payload = view.reads_payload();
  state_->bounds = bounds;
  state_->largest_text = view.reads_payload() ? state_->source_payload.size() : 0;
  state_->parser.most_bytes = bounds.index_bytes;
  state_->phase = State::Phase::start;
}

Mapper::Step Mapper::next() { return state_->next(); }

void Mapper::answer(std::optional<Bytes> retained) {
  state_->answer = retained;
  state_->largest_text = std::max(state_->largest_text, retained.value_or(Bytes()).size());
}

bool Mapper::is_lookup_steered(std::size_t in_source) const {
  return state_->program->inserts[state_->insert_index].topic.steered_level(in_source) == 0;
}

std::size_t Mapper::largest_text() const { return state_->largest_text; }
Bytes Mapper::topic() const { return state_->topic; }
Bytes Mapper::payload() const { return state_->payload; }
Skip Mapper::skip() const { return state_->skip; }

std::size_t Mapper::take_effort() {
  return state_->effort - std::exchange(state_->effort_taken, state_->effort);
}

void Mapper::trim() {
  load({}, {});
  if (!state_->had_large_message) return;
  const std::size_t untaken = take_effort();
  state_ = std::make_unique<State>(state_->seed);
  state_->effort = state_->effort_at_load = untaken;
}

}  // namespace switchyard::views
