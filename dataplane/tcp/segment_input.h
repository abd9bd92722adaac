// Acts on a segment for a connection, in the order of RFC 9293 3.10.7.4 with the checks of RFC 5961
// and RFC 7323. One shard's thread only.
#pragma once

#include "dataplane/tcp/connection.h"

namespace switchyard::tcp {

class Stack;

class SegmentInput {
 public:
  explicit SegmentInput(Stack& stack) : stack_(stack) {}

  // False when no connection here has the segment's flow.
  bool receive(Packet& packet);
  void receive_too_big(const Packet& packet);

 private:
  bool reopens(const Connection& connection, const Segment& segment) const;
  void receive_reset(Connection& connection, const Segment& segment);
  void receive_syn(Connection& connection, const Packet& packet);
  bool admit(Connection& connection, const Segment& segment);
  bool receive_ack(Connection& connection, const Segment& segment);
  void receive_text(Connection& connection, const Segment& segment);
  void end_if_both_finished(Connection& connection);

  Stack& stack_;
};

}  // namespace switchyard::tcp
