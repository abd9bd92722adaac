// A compiled topic view. Immutable; any thread.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "dataplane/base/bytes.h"
#include "dataplane/base/time.h"
#include "dataplane/views/limits.h"

namespace switchyard::views {

struct Throttle {
  std::uint32_t updates = 1;
  Duration period{};
};

// The clauses that say when and how reference topics are published.
struct PublishOptions {
  std::optional<Throttle> throttle;
  Duration delay{};
  bool preserves_topics = false;
  std::optional<std::uint8_t> qos;
  std::optional<bool> retain;
  std::optional<std::uint32_t> expiry_seconds;
};

struct SpecError {
  enum class Input : std::uint8_t { spec, within };

  Input field = Input::spec;
  std::size_t column = 1;  // In bytes from the start of the text, from 1.
  std::string message;     // What was expected there.
};

struct Program;

class View : public std::enable_shared_from_this<View> {
 public:
  using Compiled = std::variant<std::shared_ptr<const View>, SpecError>;

  // `within` is a smart filter, or empty for none. A pattern keeps a cache, so each of the
  // `readers` gets a copy of its own.
  static Compiled compile(Bytes spec, Bytes within, std::size_t readers = 1);
  View(std::unique_ptr<const Program> program, PublishOptions options, std::uint64_t text_hash);
  ~View();

  // Keys for the trie, without repeats. They match at least every topic that is selected.
  const std::vector<std::string>& keys() const;
  bool selects(Bytes topic, std::size_t reader = 0) const;
  // The most that `selects` can take, as bytes.
  std::size_t selection_effort(Bytes topic) const;

  // If not, it gives at most one topic, and that for any payload, which it passes on.
  bool reads_payload() const { return reads_payload_; }
  // The lowest level of a reference topic that a payload can decide, or `kNoLevel`. `in_source` is
  // the same for the source's topic, which another view may have made.
  std::size_t steered_level(std::size_t in_source) const;
  // Whether a payload decides a reference topic's first level, with no `within` to stop it.
  bool is_steerable(std::size_t in_source = kNoLevel) const;
  // Whether what it gives can depend on a publisher's rights, to publish there or for `insert`.
  bool may_need_rights() const;
  // A hash of the view's text, the same in every run. It is 0 unless the view's retained topics
  // must be stored, because the retained sources alone would not give them again.
  std::uint64_t fingerprint() const { return fingerprint_; }
  const PublishOptions& options() const { return options_; }
  const Program& program() const { return *program_; }

 private:
  std::unique_ptr<const Program> program_;
  PublishOptions options_;
  bool reads_payload_;
  std::uint64_t fingerprint_;
};

}  // namespace switchyard::views
