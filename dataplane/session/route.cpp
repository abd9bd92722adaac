#include "dataplane/session/route.h"

namespace switchyard {

static_assert(sizeof(Route) + sizeof(RouteId) == kCacheLine);

void Route::add(const Subscriber& subscriber) {
  if (count_ == 0) {
    storage_.one = subscriber;
  } else if (count_ == 1) {
    storage_.many = new std::vector<Subscriber>{storage_.one, subscriber};
  } else {
    storage_.many->push_back(subscriber);
  }
  ++count_;
}

void Route::remove_last() {
  if (count_ == 2) {
    const std::unique_ptr<std::vector<Subscriber>> many(storage_.many);
    storage_.one = many->front();
  } else if (count_ > 2) {
    storage_.many->pop_back();
  }
  --count_;
}

}  // namespace switchyard
