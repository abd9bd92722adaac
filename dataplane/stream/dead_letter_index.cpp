#include "dataplane/stream/dead_letter_index.h"

#include "dataplane/stream/dead_letter_log.h"

namespace switchyard::stream {
namespace {

constexpr Duration kIndexLife = std::chrono::minutes(10);
constexpr Duration kPauseForCommit = std::chrono::milliseconds(20);
constexpr std::size_t kSmallestWindow = 2;

}  // namespace

std::optional<bool> DeadLetterIndex::contains(const MessageRef& message) {
  asked_ = context_.now;
  if (message.partition >= windows_.size() || !windows_[message.partition].covers(message.offset))
    begin(message);
  if (next_.offset >= end_)
    return windows_[message.partition].letters.contains(Key{message.offset, message.time});
  if (fetch_ == 0 && context_.now >= resumes_) {
    fetch_ = fetcher_.next_serial();
    context_.host.fetch(
        {next_, fetch_, context_.limits.read_bytes, kDeadLetters, Fetch::Purpose::sweep});
  }
  return {};
}

void DeadLetterIndex::begin(const MessageRef& wanted) {
  clear();
  for (const FetchSource& source : fetcher_.partitions()) {
    windows_.push_back({decltype(Window::letters)(context_.pool),
                        source.id == wanted.partition ? wanted.offset : source.head.offset});
  }
  next_ = fetcher_.redriven();
  end_ = context_.host.dead_letters_end();
}

void DeadLetterIndex::add(const MessageRef& message) {
  if (message.partition >= windows_.size()) return;
  Window& window = windows_[message.partition];
  if (window.covers(message.offset)) window.centre = message.offset;
  insert(message);
}

void DeadLetterIndex::insert(const MessageRef& message) {
  if (message.partition >= windows_.size()) return;
  Window& window = windows_[message.partition];
  if (!window.covers(message.offset)) return;
  window.letters.emplace(message.offset, message.time);
  const std::size_t most =
      std::max(context_.limits.indexed_letters / windows_.size(), kSmallestWindow);
  if (window.letters.size() <= most) return;
  const std::uint64_t lowest = std::min(window.letters.begin()->first, window.centre);
  const std::uint64_t highest = std::max(window.letters.rbegin()->first, window.centre);
  if (window.centre - lowest > highest - window.centre) {
    window.first = std::max(window.first, lowest + 1);
    window.letters.erase(window.letters.begin());
  } else if (highest != window.centre) {
    window.last = std::min(window.last, highest - 1);
    window.letters.erase(std::prev(window.letters.end()));
  }
}

void DeadLetterIndex::clear() {
  windows_.clear();
  fetch_ = 0;
}

void DeadLetterIndex::review() {
  if (context_.now >= asked_ + kIndexLife) clear();
}

void DeadLetterIndex::receive(const Fetch& fetch, const log::Reading& reading, SourceState state) {
  if (fetch.serial != fetch_) return;
  fetch_ = 0;
  for (const log::Frame& frame : reading.frames) {
    for_each_message(
        kDeadLetters, frame,
        [&](const LogLocation& location, const MessageRef& message, const mqtt::Publish&) {
          if (location.offset >= next_.offset) insert(message);
          return true;
        });
  }
  // Letters that cannot be read must not hold the message up. At worst it is kept twice.
  if (!reading.damage.empty()) end_ = next_.offset;
  if (state.exists && reading.next.offset > next_.offset) {
    next_ = LogLocation::at(reading.next);
  } else if (!reading.frames.empty()) {
    next_ = {next_.offset, reading.next.position, reading.next.offset};
  } else {
    resumes_ = context_.now + kPauseForCommit;
  }
}

}  // namespace switchyard::stream
