// A `views::Mapper` that does not hold up its shard. A parse or a pattern match cannot pause, so
// those of large texts run on the thread that checks costly payloads. One shard's thread only.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "dataplane/view_engine/fwd.h"
#include "dataplane/views/mapper.h"

namespace switchyard {

// While it `is_waiting`, call nothing else, and leave in place the topic and the payload that it
// was given. The shard is woken when the wait is over.
class ViewMapper {
 public:
  using Step = views::Mapper::Step;

  explicit ViewMapper(Runtime& runtime) : runtime_(runtime) {}

  bool is_waiting() const { return is_waiting_; }

  // Nothing if it has begun to wait. Then ask again afterwards.
  std::optional<bool> selects(const views::View& view, Bytes topic);

  // As the mapper's. A step that begins a wait is `paused`.
  void load(Bytes topic, Bytes payload);
  void begin(const views::View& view, views::Bounds bounds);
  Step next();
  void answer(std::optional<Bytes> retained);
  bool is_lookup_steered(std::size_t in_source) const {
    return mapper_.is_lookup_steered(in_source);
  }
  Bytes topic() const { return topic_; }
  Bytes payload() const { return payload_; }
  views::Skip skip() const { return skip_; }
  std::size_t take_effort() { return std::exchange(effort_, 0); }
  void trim();

 private:
  // A step that the other thread has made. Its topic and payload follow the last one's in `texts_`.
  struct TakenStep {
    Step step;
    views::Skip skip;
    std::size_t topic_size;
    std::size_t payload_size;
  };

  void run_aside(std::function<void()> job);
  void take_steps();
  Step next_taken();

  Runtime& runtime_;
  bool is_waiting_ = false;
  bool has_run_aside_ = false;  // Since the last `trim`.
  const views::View* view_ = nullptr;
  Bytes topic_;
  Bytes payload_;
  views::Skip skip_ = views::Skip::not_json;
  std::size_t effort_ = 0;
  std::size_t next_taken_ = 0;
  std::size_t next_text_ = 0;
  std::shared_ptr<const views::View> selecting_;  // The view that `is_selected_` is of.

  // During a wait these are the other thread's. The locks of the two mailboxes hand them over.
  views::Mapper mapper_;
  std::string answer_;
  std::vector<TakenStep> taken_;
  std::string texts_;
  bool is_selected_ = false;
};

}  // namespace switchyard
