#include "dataplane/view_engine/view_mapper.h"

#include "dataplane/runtime/runtime.h"

namespace switchyard {
namespace {

// With these a step on the shard takes a few milliseconds at worst.
constexpr std::size_t kLargestTextOnAShard = 128 * kKiB;
constexpr std::size_t kMostSelectionEffortOnAShard = 256 * kKiB;

constexpr std::size_t kEffortOfATakenStep = 64;
// Of one job, so that the jobs of other shards get their turns.
constexpr std::size_t kMappingEffortOfAJob = 2 * kMiB;

}  // namespace

void ViewMapper::run_aside(std::function<void()> job) {
  SWITCHYARD_ASSERT(!is_waiting_);
  is_waiting_ = true;
  runtime_.fabric.check_aside([this, job = std::move(job)](catalog::Validator& /*unused*/) {
    job();
    runtime_.fabric.post(runtime_.index, [this] { is_waiting_ = false; });
  });
}

std::optional<bool> ViewMapper::selects(const views::View& view, Bytes topic) {
  if (selecting_ != nullptr && std::exchange(selecting_, nullptr).get() == &view)
    return is_selected_;
  const std::size_t effort = view.selection_effort(topic);
  if (effort <= kMostSelectionEffortOnAShard) {
    effort_ += effort;
    return view.selects(topic, runtime_.index);
  }
  selecting_ = view.shared_from_this();
  run_aside([this, &view, topic] { is_selected_ = view.selects(topic, runtime_.index); });
  return std::nullopt;
}

void ViewMapper::load(Bytes topic, Bytes payload) {
  selecting_.reset();
  mapper_.load(topic, payload);
}

void ViewMapper::begin(const views::View& view, views::Bounds bounds) {
  view_ = &view;
  next_taken_ = taken_.size();
  mapper_.begin(view, bounds);
}

ViewMapper::Step ViewMapper::next() {
  if (next_taken_ != taken_.size()) return next_taken();
  if (mapper_.largest_text() > kLargestTextOnAShard) {
    has_run_aside_ = true;
    next_taken_ = next_text_ = 0;
    // The view may be deleted meanwhile.
    run_aside([this, view = view_->shared_from_this()] { take_steps(); });
    return Step::paused;
  }
  const Step step = mapper_.next();
  effort_ += mapper_.take_effort();
  topic_ = mapper_.topic();
  payload_ = mapper_.payload();
  skip_ = mapper_.skip();
  return step;
}

// On the other thread.
void ViewMapper::take_steps() {
  taken_.clear();
  texts_.clear();
  for (std::size_t effort = 0; effort + texts_.size() < kMappingEffortOfAJob;) {
    const Step step = mapper_.next();
    effort += kEffortOfATakenStep + mapper_.take_effort();
    const Bytes topic = step == Step::output || step == Step::lookup ? mapper_.topic() : Bytes();
    const Bytes payload = step == Step::output ? mapper_.payload() : Bytes();
    taken_.push_back({step, mapper_.skip(), topic.size(), payload.size()});
    texts_.append(topic).append(payload);
    if (step == Step::lookup || step == Step::done) return;
  }
}

ViewMapper::Step ViewMapper::next_taken() {
  const TakenStep& taken = taken_[next_taken_++];
  topic_ = Bytes(texts_).substr(next_text_, taken.topic_size);
  payload_ = Bytes(texts_).substr(next_text_ + taken.topic_size, taken.payload_size);
  next_text_ += taken.topic_size + taken.payload_size;
  skip_ = taken.skip;
  effort_ += kEffortOfATakenStep;
  return taken.step;
}

// The retained value may change while the other thread reads it, so that gets a copy.
void ViewMapper::answer(std::optional<Bytes> retained) {
  mapper_.answer(retained);
  if (!retained || mapper_.largest_text() <= kLargestTextOnAShard) return;
  effort_ += retained->size();
  mapper_.answer(answer_.assign(*retained));
}

// To free the index of a large text takes long too.
void ViewMapper::trim() {
  if (!std::exchange(has_run_aside_, false)) return mapper_.trim();
  next_taken_ = 0;
  run_aside([this] {
    mapper_.trim();
    taken_.clear();
    std::string().swap(texts_);
    std::string().swap(answer_);
  });
}

}  // namespace switchyard
