#include "dataplane/layers/send_batcher.h"

#include <algorithm>

namespace switchyard::layers {
namespace {

// Small enough to be still in the core's cache when the back end copies it.
constexpr std::size_t kBatchBytes = 256 * kKiB;

}  // namespace

void SendBatcher::add(Channel& channel, io::Send& send) {
  channel.is_parked = false;
  send.sent = 0;
  if (channel.send_failed || !channel.pipeline.can_send()) {
    send.sent = io::Send::kFailed;
  } else if (channel.awaits_room) {
    channel.owes_writable = true;
  } else if (send.size != 0) {
    send.sent = std::exchange(channel.is_a_byte_ahead, false) ? 1 : 0;
    stage({&channel, send.socket, &send});
  }
}

void SendBatcher::finish() {
  for (submit(); !unfinished_.empty(); submit()) {
    repeating_.swap(unfinished_);
    for (const Job& job : repeating_) stage(job);
    repeating_.clear();
  }
}

void SendBatcher::flush(io::SocketId socket, Channel& channel) {
  if (channel.awaits_room || channel.send_failed) return;
  stage({&channel, socket, nullptr});
  submit();
}

void SendBatcher::stage(Job job) {
  Channel& channel = *job.channel;
  const std::size_t begin = space_.wire.size();
  if (!channel.unsent.empty()) {
    space_.wire.append(channel.unsent);
    std::string().swap(channel.unsent);
  }
  channel.pipeline.answer_ping(space_);
  if (job.send != nullptr) {
    gather_chunk(*job.send);
    for (const Bytes piece : pieces_) job.send->sent += static_cast<std::int64_t>(piece.size());
    if (!channel.pipeline.can_send() ||
        (!pieces_.empty() && channel.pipeline.send(pieces_, space_)))
      std::exchange(job.send, nullptr)->sent = io::Send::kFailed;
  }
  job.wire_end = space_.wire.size();
  if (job.wire_end != begin) staged_.push_back(job);
  if (job.wire_end >= kBatchBytes) submit();
}

void SendBatcher::gather_chunk(const io::Send& send) {
  pieces_.clear();
  auto skip = static_cast<std::size_t>(send.sent);
  std::size_t room = kChunkBytes;
  for (const iovec& part : send.parts) {
    const std::size_t skipped = std::min(skip, part.iov_len);
    const Bytes piece =
        Bytes(static_cast<const char*>(part.iov_base), part.iov_len).substr(skipped, room);
    skip -= skipped;
    room -= piece.size();
    if (!piece.empty()) pieces_.push_back(piece);
  }
}

void SendBatcher::submit() {
  if (staged_.empty()) return;
  parts_.resize(staged_.size());
  sends_.clear();
  std::size_t begin = 0;
  for (const Job& job : staged_) {
    iovec& part = parts_[sends_.size()];
    part = {space_.wire.data() + begin, job.wire_end - begin};
    sends_.push_back({job.socket, {&part, 1}, part.iov_len});
    begin = job.wire_end;
  }
  below_.send(sends_);
  // The back end may have reordered them, but each still points at its own part.
  for (const io::Send& send : sends_) {
    const iovec& part = send.parts.front();
    conclude(staged_[&part - parts_.data()], {static_cast<char*>(part.iov_base), part.iov_len},
             send.sent);
  }
  staged_.clear();
  space_.wire.clear();
}

void SendBatcher::conclude(const Job& job, Bytes wire, std::int64_t sent) {
  Channel& channel = *job.channel;
  if (sent == io::Send::kFailed) {
    channel.send_failed = true;
    if (job.send != nullptr) job.send->sent = io::Send::kFailed;
  } else if (static_cast<std::size_t>(sent) < wire.size()) {
    channel.unsent = wire.substr(sent);
    channel.awaits_room = true;
    ++waiting_;
    if (job.send == nullptr) return;
    --job.send->sent;
    channel.is_a_byte_ahead = channel.owes_writable = true;
  } else if (job.send != nullptr && static_cast<std::size_t>(job.send->sent) < job.send->size) {
    unfinished_.push_back(job);
  }
}

}  // namespace switchyard::layers
