// Wraps what is sent on channels, and gives it to the back end in batches. One shard's thread only.
//
// A chunk that has been wrapped cannot be taken back, so what the socket refuses of it stays in the
// channel. The shard is then told that the chunk's last byte was not taken. It therefore waits for
// room, and never closes a connection or stops in the belief that all has gone.
#pragma once

#include <vector>

#include "dataplane/layers/channel.h"

namespace switchyard::layers {

class SendBatcher {
 public:
  // Of the shard's bytes, wrapped at a time. It bounds what a slow reader's channel holds.
  static constexpr std::size_t kChunkBytes = 64 * kKiB;

  SendBatcher(io::Transport& below, framing::Workspace& space) : below_(below), space_(space) {}

  // `send` has its result once `finish` has returned.
  void add(Channel& channel, io::Send& send);
  void finish();

  // Sends what the layers have to say for themselves, unless the channel awaits room.
  void flush(io::SocketId socket, Channel& channel);

  void stop_waiting(Channel& channel) { waiting_ -= std::exchange(channel.awaits_room, false); }
  bool is_drained() const { return waiting_ == 0; }

 private:
  struct Job {
    Channel* channel;
    io::SocketId socket;
    io::Send* send;  // Null for a flush.
    std::size_t wire_end = 0;
  };

  void stage(Job job);
  void gather_chunk(const io::Send& send);
  void submit();
  void conclude(const Job& job, Bytes wire, std::int64_t sent);

  io::Transport& below_;
  framing::Workspace& space_;
  std::vector<Job> staged_;
  std::vector<Job> unfinished_;
  std::vector<Job> repeating_;
  std::vector<Bytes> pieces_;
  std::vector<iovec> parts_;
  std::vector<io::Send> sends_;
  std::size_t waiting_ = 0;
};

}  // namespace switchyard::layers
