#include "dataplane/session/output.h"

#include <algorithm>
#include <memory>

namespace switchyard {
namespace {

constexpr std::size_t kSmallestChunk = 256;
constexpr std::size_t kLargestChunk = 64 * kKiB;

}  // namespace

void Output::seal() {
  if (cursor_ != nullptr) last_->end = cursor_;
}

void Output::link(std::size_t block_size) {
  seal();
  auto* const chunk = new (pool_.take(block_size)) Chunk{.block_size = block_size};
  (last_ == nullptr ? first_ : last_->next) = chunk;
  last_ = chunk;
}

void Output::add_chunk(std::size_t size) {
  const std::size_t expected = last_ == nullptr ? last_send_size_ : 2 * last_->block_size;
  const std::size_t usual = std::clamp(sizeof(Chunk) + expected, kSmallestChunk, kLargestChunk);
  link(Pool::rounded(std::max(usual, sizeof(Chunk) + size)));
  last_->begin = cursor_ = reinterpret_cast<char*>(last_ + 1);
  limit_ = reinterpret_cast<char*>(last_) + last_->block_size;
}

void Output::lend(const Message& owner, Bytes bytes, bool stays_queued) {
  link(sizeof(Chunk));
  last_->stays_queued = stays_queued;
  if (stays_queued) queued_size_ += bytes.size();
  last_->begin = bytes.data();
  last_->end = bytes.data() + bytes.size();
  last_->lender = owner;
  cursor_ = limit_ = nullptr;
  size_ += bytes.size();
}

std::span<iovec> Output::gather(std::span<iovec> parts) {
  seal();
  std::size_t count = 0;
  for (const Chunk* chunk = first_; chunk != nullptr && count < parts.size(); chunk = chunk->next) {
    parts[count++] = {const_cast<char*>(chunk->begin),
                      static_cast<std::size_t>(chunk->end - chunk->begin)};
  }
  return parts.first(count);
}

void Output::consume(std::size_t size) {
  seal();
  size_ -= size;
  last_send_size_ = size;
  while (first_ != nullptr) {
    const auto held = static_cast<std::size_t>(first_->end - first_->begin);
    if (first_->stays_queued) queued_size_ -= std::min(size, held);
    if (size < held) {
      first_->begin += size;
      return;
    }
    size -= held;
    Chunk* const spent = std::exchange(first_, first_->next);
    const std::size_t block_size = spent->block_size;
    std::destroy_at(spent);
    pool_.give_back(spent, block_size);
  }
  last_ = nullptr;
  cursor_ = limit_ = nullptr;
}

}  // namespace switchyard
