// The view language written out plainly on trees of JSON, as the oracle for the mapper.
#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <set>

#include "tests/support/naive_filter.h"
#include "tests/support/view_steps.h"

namespace switchyard::testing {

struct NaiveView {
  using Tree = nlohmann::json;
  using Path = std::vector<std::string>;

  struct Piece {
    std::string directive;  // Empty for constant text.
    std::string text;
    std::size_t first = 0;
    std::size_t count = 0;  // 0 for the rest.
    Path pointer;
    std::optional<Path> label;
  };

  // An operation of a patch, or "insert".
  struct Edit {
    std::string kind;
    Path path;
    Path from;  // Also an insert's key.
    std::optional<Tree> value;
    std::vector<Piece> topic;
  };

  // Payloads are given in the form of `dump`.
  ViewSteps map(const std::string& source, const std::string& payload,
                const RetainedValues& retained) const {
    Run run{*this, levels_of(source), retained};
    for (const Piece& piece : pieces) {
      if (piece.directive == "path" && !run.text_of(piece, {})) return {"path_past_end"};
    }
    run.walk(0, "", Tree::parse(payload));
    return run.steps;
  }

  std::vector<Piece> pieces;
  std::vector<Edit> edits;
  std::optional<Path> value;
  std::optional<std::string> separator;
  std::string within;

 private:
  static std::optional<std::size_t> index_of(const std::string& key, std::size_t below) {
    for (std::size_t index = 0; index < below; ++index) {
      if (key == std::to_string(index)) return index;
    }
    return {};
  }

  static Tree* find(Tree& root, const Path& path) {
    Tree* at = &root;
    for (const std::string& key : path) {
      const auto index = at->is_array() ? index_of(key, at->size()) : std::nullopt;
      if (!index && !at->contains(key)) return nullptr;
      at = index ? &(*at)[*index] : &(*at)[key];
    }
    return at;
  }

  static bool add(Tree& root, const Path& path, const Tree& value) {
    if (path.empty()) return root = value, true;
    Tree* parent = find(root, {path.begin(), path.end() - 1});
    if (parent == nullptr || parent->is_primitive()) return false;
    if (parent->is_object()) return (*parent)[path.back()] = value, true;
    const auto index =
        path.back() == "-" ? parent->size() : index_of(path.back(), parent->size() + 1);
    if (index) parent->insert(parent->begin() + static_cast<int>(*index), value);
    return index.has_value();
  }

  static bool remove(Tree& root, const Path& path) {
    if (path.empty() || find(root, path) == nullptr) return false;
    Tree& parent = *find(root, {path.begin(), path.end() - 1});
    if (parent.is_object()) return parent.erase(path.back()), true;
    return parent.erase(std::stoul(path.back())), true;
  }

  static bool apply(Tree& root, const Edit& edit) {
    if (edit.kind == "add") return add(root, edit.path, *edit.value);
    if (edit.kind == "remove") return remove(root, edit.path);
    Tree* found = find(root, edit.kind == "move" || edit.kind == "copy" ? edit.from : edit.path);
    if (found == nullptr) return false;
    if (edit.kind == "test") return *found == *edit.value;
    if (edit.kind == "replace") return *found = *edit.value, true;
    const Tree taken = *found;
    if (edit.kind == "copy") return add(root, edit.path, taken);
    return edit.from == edit.path || (remove(root, edit.from) && add(root, edit.path, taken));
  }

  struct Run {
    std::string separated(const std::string& text) const {
      std::string result;
      for (const char byte : text)
        result += byte == '/' ? view.separator.value_or("/") : std::string(1, byte);
      return result;
    }

    std::optional<std::string> scalar(Tree tree, const Path& pointer) const {
      const Tree* found = find(tree, pointer);
      if (found == nullptr || found->is_structured()) return {};
      return separated(found->is_string() ? found->get<std::string>() : found->dump());
    }

    std::optional<std::string> text_of(const Piece& piece, const Tree& tree) const {
      if (piece.directive.empty()) return piece.text;
      if (piece.directive == "scalar") return scalar(tree, piece.pointer);
      const std::size_t end = piece.count == 0 ? levels.size() : piece.first + piece.count;
      if (piece.first >= levels.size() || end > levels.size()) return {};
      std::string text = levels[piece.first];
      for (std::size_t at = piece.first + 1; at < end; ++at) text += "/" + levels[at];
      return text;
    }

    void walk(std::size_t at, const std::string& topic, Tree tree) {
      if (at == view.pieces.size()) return steps.push_back(finish(topic, tree));
      const Piece& piece = view.pieces[at];
      if (piece.directive != "expand") {
        const std::optional<std::string> text = text_of(piece, tree);
        return text ? walk(at + 1, topic + *text, tree) : steps.push_back("no_scalar");
      }
      const Tree* parent = find(tree, piece.pointer);
      if (parent == nullptr || parent->is_primitive()) return steps.push_back("nothing_to_expand");
      for (const auto& [key, child] : parent->items()) {
        const auto label = piece.label ? scalar(child, *piece.label) : std::nullopt;
        walk(at + 1, topic + label.value_or(separated(key)), child);
      }
    }

    std::string finish(const std::string& topic, Tree& tree) {
      if (topic.empty() || topic[0] == '$' || topic.find_first_of(Bytes("+#\0", 3)) != Bytes::npos)
        return "invalid_topic";
      if (!view.within.empty() && !naive_match(view.within, matcher::Dialect::smart, topic))
        return "outside_within";
      if (given.contains(topic)) return "duplicate_topic";
      for (const Edit& edit : view.edits) {
        if (edit.kind == "insert" && !insert(tree, edit)) return "not_json";
        if (edit.kind != "insert" && !apply(tree, edit)) return "patch_failed";
      }
      given.insert(topic);
      const Tree* found = find(tree, view.value.value_or(Path()));
      return topic + " = " + (found == nullptr ? "null" : found->dump());
    }

    bool insert(Tree& tree, const Edit& edit) const {
      std::optional<std::string> topic = "";
      for (const Piece& piece : edit.topic) {
        const std::optional<std::string> text = text_of(piece, tree);
        topic = topic && text ? std::optional(*topic + *text) : std::nullopt;
      }
      std::optional<Tree> inserted = edit.value;
      if (topic && retained.contains(*topic)) {
        if (!Tree::accept(retained.at(*topic))) return false;
        Tree other = Tree::parse(retained.at(*topic));
        if (const Tree* found = find(other, edit.from)) inserted.emplace(*found);
      }
      if (!inserted) return true;
      if (Tree* present = find(tree, edit.path)) return *present = *inserted, true;
      add(tree, edit.path, *inserted);
      return true;
    }

    const NaiveView& view;
    std::vector<std::string> levels;
    const RetainedValues& retained;
    std::set<std::string> given;
    ViewSteps steps;
  };
};

}  // namespace switchyard::testing
