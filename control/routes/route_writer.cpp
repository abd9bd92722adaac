#include "control/routes/route_writer.h"

namespace switchyard {

std::size_t RouteWriter::run_once() {
  matcher::Trie& trie = feed_.trie();
  const std::size_t changes = feed_.drain([&](matcher::Key key, matcher::Value value, bool insert) {
    SWITCHYARD_ASSERT(insert ? trie.insert(key, value) : trie.erase(key, value));
  });
  unreclaimed_ = trie.reclaim();
  return changes;
}

void RouteWriter::run() {
  using namespace std::chrono_literals;
  while (!feed_.is_interrupted()) {
    if (run_once() == 0) feed_.wait(unreclaimed_ != 0 ? Duration(10ms) : Duration(1h));
  }
}

}  // namespace switchyard
