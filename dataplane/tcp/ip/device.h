// What TCP/IP needs from one queue of an Ethernet device. That queue's thread only.
#pragma once

#include <cstddef>
#include <span>

#include "dataplane/base/bytes.h"
#include "dataplane/tcp/ip/address.h"

namespace switchyard::tcp {

struct Frame {
  Bytes bytes;
  void* buffer = nullptr;  // The device's own name for it.
  bool verified = false;   // The device found TCP's checksum correct.
  bool steered = false;    // The device chose this queue by the flow, and always will.
};

class Device {
 public:
  static constexpr std::size_t kMtu = 1500;
  static constexpr std::size_t kLargestFrame = kMtu + 18;
  // A device has buffers for this many received frames that are not yet released.
  static constexpr std::size_t kMostKeptFrames = 2048;

  virtual ~Device() = default;

  virtual Mac mac() const = 0;
  // Whether it finishes the TCP checksums that it sends.
  virtual bool offloads_checksums() const = 0;

  // Fills the first of `frames`, and returns how many. Any thread may read one until its release.
  virtual std::size_t receive(std::span<Frame> frames) = 0;
  virtual void release(std::span<void* const> buffers) = 0;

  // Room for kLargestFrame bytes, or null while too much waits to be sent.
  virtual char* claim() = 0;
  // Queues what was claimed. `segment_at` is where a TCP header with an unfinished checksum
  // begins, or 0.
  virtual void commit(std::size_t size, std::size_t segment_at) = 0;
  // Sends what it can. False when some still waits.
  virtual bool flush() = 0;
};

}  // namespace switchyard::tcp
