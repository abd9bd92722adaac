#include "dataplane/views/view.h"

#include <algorithm>
#include <numeric>

#include "dataplane/base/assert.h"
#include "dataplane/base/hash.h"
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

bool has_stored_topics(const PublishOptions& options) {
  return options.retain.value_or(options.preserves_topics || options.delay != Duration::zero());
}

}  // namespace

View::Compiled View::compile(Bytes spec, Bytes within, std::size_t readers) {
  SWITCHYARD_ASSERT(readers > 0);
  auto program = std::make_unique<Program>();
  PublishOptions options;
  if (Scanner scanner(spec); !read_spec(scanner, readers, *program, options))
    return scanner.error();
  if (Scanner scanner(within); !within.empty() && !read_within(scanner, program->within)) {
    SpecError error = scanner.error();
    error.field = SpecError::Input::within;
    return error;
  }
  return std::make_shared<const View>(std::move(program), options,
                                      hash_of(within, hash_of(spec, 0)));
}

View::View(std::unique_ptr<const Program> program, PublishOptions options, std::uint64_t text_hash)
    : program_(std::move(program)), options_(options),
      reads_payload_(program_->expands || program_->topic.has(Piece::Kind::scalar) ||
                     !program_->patches.empty() || !program_->inserts.empty() || program_->value),
      fingerprint_(has_stored_topics(options) ? text_hash | 1 : 0) {}

View::~View() = default;

const std::vector<std::string>& View::keys() const { return program_->keys; }

bool View::selects(Bytes topic, std::size_t reader) const {
  return program_->selector.selects(topic, reader);
}

std::size_t View::selection_effort(Bytes topic) const {
  return program_->selector.effort_for(topic);
}

std::size_t View::steered_level(std::size_t in_source) const {
  return std::max(program_->topic.steered_level(in_source), program_->within.literal_levels());
}

bool View::may_need_rights() const {
  return is_steerable(0) || std::ranges::any_of(program_->inserts, [](const Insert& insert) {
           return insert.topic.steered_level(0) == 0;
         });
}

bool View::is_steerable(std::size_t in_source) const {
  return program_->within.empty() && program_->topic.steered_level(in_source) == 0;
}

}  // namespace switchyard::views
