// Lists that link objects through hooks of their own, and so allocate nothing. One thread.
#pragma once

namespace switchyard::stream {

// A base class for each list that an object may be on at once. It leaves its list when it goes.
template <typename Tag>
class Hook {
 public:
  Hook() = default;
  Hook(const Hook&) = delete;
  Hook& operator=(const Hook&) = delete;
  ~Hook() { unlink(); }

 private:
  template <typename, typename>
  friend class List;

  void unlink() {
    before_->after_ = after_;
    after_->before_ = before_;
    before_ = after_ = this;
  }

  Hook* before_ = this;
  Hook* after_ = this;
};

template <typename T, typename Tag>
class List {
 public:
  List() = default;
  ~List() { clear(); }

  // These two hold for whichever list with this tag has the item.
  static bool is_listed(const Hook<Tag>& item) { return item.after_ != &item; }
  static void remove(Hook<Tag>& item) { item.unlink(); }

  bool empty() const { return !is_listed(ends_); }
  // Null past either end.
  T* first() const { return item_at(ends_.after_); }
  T* last() const { return item_at(ends_.before_); }
  T* after(const Hook<Tag>& item) const { return item_at(item.after_); }

  // Takes it off the list that it was on.
  void push_back(Hook<Tag>& item) {
    item.unlink();
    item.before_ = ends_.before_;
    item.after_ = &ends_;
    item.before_->after_ = ends_.before_ = &item;
  }
  void clear() {
    while (!empty()) ends_.after_->unlink();
  }

  // `visit` may remove the item that it is given.
  template <typename Visit>
  void for_each(Visit visit) const {
    for (T* item = first(); item != nullptr;) {
      T* const next = after(*item);
      visit(*item);
      item = next;
    }
  }

 private:
  T* item_at(Hook<Tag>* hook) const { return hook == &ends_ ? nullptr : static_cast<T*>(hook); }

  Hook<Tag> ends_;
};

}  // namespace switchyard::stream
