#include "control/catalog/asyncapi_import.h"

#include <fmt/core.h>

#include "control/catalog/asyncapi_channel.h"
#include "control/common/encodings.h"

namespace switchyard {
namespace {

class Importer {
 public:
  Importer(AsyncApiDocument& document, const EventSnapshot& present, const ImportOptions& options,
           std::size_t readers)
      : document_(document), present_(present), options_(options), readers_(readers),
        bundler_(document.references()) {}

  ImportedEvents run() {
    const std::vector<AsyncApiDocument::Channel> channels = document_.channels();
    for (const AsyncApiDocument::Channel& channel : channels) {
      try {
        take(channel);
      } catch (const Refusal& refusal) {
        if (!options_.skips_refused || refusal.status != Status::invalid) throw;
        warn(fmt::format("the channel {} is left out: {}", in_quotes(channel.key), refusal.what()));
      }
      check_catalog_size(bytes_);
    }
    if (imported_.events.empty() && !channels.empty())
      throw Refusal(Status::invalid, "no channel can be an event; " + imported_.warnings.at(0));
    if (warnings_left_out_ != 0)
      imported_.warnings.push_back(fmt::format("and {} more", warnings_left_out_));
    return std::move(imported_);
  }

 private:
  void warn(std::string text) {
    if (imported_.warnings.size() < ImportedEvents::kMostWarnings) {
      imported_.warnings.push_back(std::move(text));
    } else {
      ++warnings_left_out_;
    }
  }

  void take(const AsyncApiDocument::Channel& channel) {
    if (!channel.address)
      return warn(channel.body.path() + ": it has no address, so it is no event");
    const Bytes root = Bytes(*channel.address).substr(0, channel.address->find("/{"));
    ChannelDraft draft = read_channel(channel, document_, bundler_);
    const EventSnapshot::Entry* const before =
        draft.is_exported ? nullptr : present_.with_root(root);
    const std::string name = before != nullptr   ? before->name
                             : draft.is_exported ? channel.key
                                                 : free_name(channel.key, root);
    if (!draft.is_exported) add_owner_and_mode(draft.fields, before);
    if (options_.enforce) {
      std::erase_if(draft.fields, [](const auto& field) { return field.name == "enforce"; });
      draft.fields.push_back(
          {"enforce", kEnforceNames.at(static_cast<std::size_t>(*options_.enforce))});
    }
    EventDefinition event = compile(name, std::move(draft.fields), channel.body.path());
    if (const auto [other, is_new] = roots_.emplace(event.root(), channel.key); !is_new) {
      channel.body.refuse(
          fmt::format("the channel {} has the root {} too, and a root has one template",
                      in_quotes(other->second), in_quotes(event.root())));
    }
    if (!names_.insert(name).second)
      channel.body.refuse("another channel becomes the event " + in_quotes(name));
    for (std::string& text : draft.warnings) warn(std::move(text));
    bytes_ += event.bytes;
    imported_.events.push_back(std::move(event));
  }

  // Two services may each have a channel called ping, and neither must replace the other's.
  std::string free_name(const std::string& key, Bytes root) {
    const std::string stem = name_from(root);
    std::string name = document_.is_version_2() ? stem : name_from(key);
    for (std::size_t tries = 1; present_.entries.contains(name) || names_.contains(name); ++tries)
      name = tries == 1 ? stem : fmt::format("{}-{}", stem, tries);
    return name;
  }

  void add_owner_and_mode(Json::Object& fields, const EventDefinition* before) const {
    if (before != nullptr) fields.push_back({"enforce", before->enforce()});
    if (before != nullptr && !before->owner.empty())
      return fields.push_back({"owner", before->owner});
    const Json* part = &document_.root().value();
    for (const char* const name : {"info", "contact", "name"})
      part = part != nullptr ? member_of(*part, name) : nullptr;
    if (part != nullptr && part->as<std::string>() != nullptr) fields.push_back({"owner", *part});
  }

  EventDefinition compile(const std::string& name, const Json& body,
                          const std::string& place) const {
    try {
      EventDefinition event = read_event(name, Field(body), readers_);
      event.place = place;
      return event;
    } catch (const Refusal& refusal) {
      Refusal placed(refusal.status, refusal.what(), place);
      placed.pointer = refusal.pointer;
      throw placed;
    }
  }

  AsyncApiDocument& document_;
  const EventSnapshot& present_;
  const ImportOptions& options_;
  const std::size_t readers_;
  SchemaBundler bundler_;
  ImportedEvents imported_;
  std::map<std::string, std::string> roots_;  // With the keys of their channels.
  std::set<std::string> names_;
  std::size_t bytes_ = 0;
  std::size_t warnings_left_out_ = 0;
};

}  // namespace

ImportedEvents import_asyncapi(AsyncApiDocument& document, const EventSnapshot& present,
                               const ImportOptions& options, std::size_t readers) {
  return Importer(document, present, options, readers).run();
}

}  // namespace switchyard
