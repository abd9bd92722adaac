#include "dataplane/views/view.h"

#include <numeric>

#include "dataplane/base/assert.h"
#include "dataplane/views/program.h"

namespace switchyard::views {
namespace {

// It is a filter and nothing else, so quotes, white space and a byte order mark are part of it.
bool read_within(Scanner& scanner, Selector& within) {
  if (!scanner.check_text()) return false;
  scanner.rewind(0);
  Word filter{.text = std::string(scanner.rest())};
  filter.offsets.resize(filter.text.size() + 1);
  std::iota(filter.offsets.begin(), filter.offsets.end(), 0);
  return within.add_filter(scanner, filter);
}

}  // namespace

View::Compiled View::compile(Bytes spec, Bytes within, std::size_t readers) {
  SWITCHYARD_ASSERT(readers > 0);
  auto program = std::make_unique<Program>();
  Manner manner;
  if (Scanner scanner(spec); !read_spec(scanner, readers, *program, manner)) return scanner.error();
  if (Scanner scanner(within); !within.empty() && !read_within(scanner, program->within)) {
    SpecError error = scanner.error();
    error.field = SpecError::Field::within;
    return error;
  }
  return std::make_shared<const View>(std::move(program), manner);
}

View::View(std::unique_ptr<const Program> program, Manner manner)
    : program_(std::move(program)),
      manner_(manner),
      reads_payload_(program_->expands || program_->topic.has(Piece::Kind::scalar) ||
                     !program_->patches.empty() || !program_->inserts.empty() || program_->value) {}

View::~View() = default;

const std::vector<std::string>& View::keys() const { return program_->keys; }

bool View::selects(Bytes topic, std::size_t reader) const {
  return program_->selector.selects(topic, reader);
}

bool View::is_steerable() const {
  return program_->within.empty() && program_->topic.payload_decides_first_level();
}

}  // namespace switchyard::views
