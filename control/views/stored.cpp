#include "control/views/stored.h"

#include <limits>

#include "control/rules/registry.h"

namespace switchyard {
namespace {

constexpr const char* kLastIdFact = "last_view_id";

// In the order in which they must be read.
std::array<std::pair<std::string_view, TakeEntry>, 2> takers_of_views(ViewBook& book,
                                                                      std::size_t readers) {
  const auto take_fact = [&book](const std::string& name, const Field& value) {
    if (name == kLastIdFact)
      book.last_id = value.whole_number(std::numeric_limits<views::ViewId>::max());
  };
  const auto take_view = [&book, readers](const std::string& name, const Field& entry) {
    const auto id = static_cast<views::ViewId>(entry.at("id").number(1, book.last_id));
    if (book.directory.contains(id)) entry.at("id").refuse("another has it too");
    book.put(read_view(name, entry.at("definition"), readers), id);
  };
  return {{{stored::kFact, take_fact}, {kViewKind, take_view}}};
}

}  // namespace

std::vector<Store::Write> writes_of(const ViewRevision& revision) {
  const std::shared_ptr<const ViewBook> book = revision.book();
  std::vector<Store::Write> writes = {{stored::kFact, stored::kHasChanged, "true"},
                                      {stored::kFact, kLastIdFact, std::to_string(book->last_id)}};
  revision.difference().write_into(writes, kViewKind, [&](const std::string& name) {
    const ViewBook::Entry& view = book->at(name);
    return Json::Object{{"id", view.id}, {"definition", view.fields()}};
  });
  return writes;
}

Result<std::shared_ptr<const ViewBook>> read_view_book(Store& store, std::size_t readers) {
  const auto book = std::make_shared<ViewBook>();
  for (const auto& [kind, take] : takers_of_views(*book, readers)) {
    if (Result<> read = read_entries(store, kind, take); !read) return read.error();
  }
  return std::shared_ptr<const ViewBook>(book);
}

void follow_writes(ViewBook& book, std::span<const Store::Write> writes, std::size_t readers) {
  for (const Store::Write& write : writes) {
    if (write.kind == kViewKind) book.erase(write.name);
  }
  for (const auto& [kind, take] : takers_of_views(book, readers)) take_written(writes, kind, take);
}

}  // namespace switchyard
