#include "control/views/stored.h"

#include <limits>

#include "control/rules/registry.h"

namespace switchyard {
namespace {

constexpr std::string_view kViewKind = "view";
constexpr const char* kLastIdFact = "last_view_id";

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
  const auto take_fact = [&](const std::string& name, const Field& value) {
    if (name == kLastIdFact)
      book->last_id = value.whole_number(std::numeric_limits<views::ViewId>::max());
  };
  const auto take_view = [&](const std::string& name, const Field& entry) {
    const auto id = static_cast<views::ViewId>(entry.at("id").number(1, book->last_id));
    if (book->directory.contains(id)) entry.at("id").refuse("another has it too");
    book->put(read_view(name, entry.at("definition"), readers), id);
  };
  if (Result<> read = read_entries(store, stored::kFact, take_fact); !read) return read.error();
  if (Result<> read = read_entries(store, kViewKind, take_view); !read) return read.error();
  return std::shared_ptr<const ViewBook>(book);
}

}  // namespace switchyard
