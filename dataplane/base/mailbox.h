// Passes things from any thread to one, in the order of each sender. Taking never waits or locks.
#pragma once

#include <algorithm>
#include <atomic>
#include <memory>
#include <vector>

namespace switchyard {

// Its senders bound it. Seq_cst throughout, as a doorbell needs.
template <typename T>
class Mailbox {
 public:
  Mailbox() = default;
  Mailbox(const Mailbox&) = delete;
  Mailbox& operator=(const Mailbox&) = delete;
  ~Mailbox() { close(); }

  // Any thread. Once the box is closed, the item is destroyed instead.
  void post(T item) {
    Node* const node = new Node{std::move(item), newest_.load()};
    while (node->older != closed()) {
      if (newest_.compare_exchange_weak(node->older, node)) return;
    }
    delete node;
  }

  // The rest are for the one receiver.
  bool has_mail() const {
    const Node* const newest = newest_.load();
    return newest != nullptr && newest != closed();
  }
  void take_all(std::vector<T>& items) {
    if (has_mail()) unlink(newest_.exchange(nullptr), items);
  }
  void close() {
    std::vector<T> unread;
    if (Node* const newest = newest_.exchange(closed()); newest != closed()) unlink(newest, unread);
  }

 private:
  struct Node {
    T item;
    Node* older;
  };

  Node* closed() const { return reinterpret_cast<Node*>(const_cast<Mailbox*>(this)); }

  static void unlink(Node* newest, std::vector<T>& items) {
    const std::size_t before = items.size();
    while (newest != nullptr) {
      const std::unique_ptr<Node> node(newest);
      items.push_back(std::move(node->item));
      newest = node->older;
    }
    std::reverse(items.begin() + before, items.end());
  }

  std::atomic<Node*> newest_{nullptr};
};

}  // namespace switchyard
