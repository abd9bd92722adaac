#include "dataplane/base/doorbell.h"

#include <poll.h>
#include <sys/eventfd.h>

#include "dataplane/base/assert.h"

namespace switchyard {

Doorbell::Doorbell() : event_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) { SWITCHYARD_ASSERT(event_); }

void Doorbell::signal() { eventfd_write(event_.get(), 1); }

void Doorbell::wait(Duration timeout) {
  pollfd wanted{event_.get(), POLLIN, 0};
  const auto milliseconds = std::chrono::ceil<std::chrono::milliseconds>(timeout).count();
  eventfd_t rings = 0;
  if (poll(&wanted, 1, static_cast<int>(milliseconds)) > 0) eventfd_read(event_.get(), &rings);
}

}  // namespace switchyard
