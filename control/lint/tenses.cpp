#include "control/lint/tenses.h"

#include "control/lint/words.h"

namespace switchyard::lint {
namespace {

constexpr std::string_view kOnlyEndInEd =
    "bed red shed sled embed infrared hundred seed feed need speed weed breed bleed exceed proceed "
    "succeed";

// Each present form, and then its past.
constexpr std::string_view kIrregular =
    "begin begun bind bound break broken build built buy bought catch caught choose chosen do done "
    "draw drawn fall fallen find found freeze frozen give given go gone hide hidden hold held keep "
    "kept leave left lose lost make made meet met pay paid rebuild rebuilt resend resent see seen "
    "sell sold send sent spend spent steal stolen take taken undo undone wake woken win won "
    "withdraw withdrawn write written";
constexpr std::string_view kOtherPasts =
    "began broadcast broke came cut fell got hit put quit ran read reset rose run sat set shut "
    "split stuck took unset went woke wrote";

constexpr std::string_view kRegular =
    "accepted acknowledged activated added allocated applied approved archived arrived assigned "
    "authorized blocked boarded booked cancelled captured changed charged checked cleared closed "
    "completed confirmed connected created deactivated declined deleted delivered denied departed "
    "deployed detected disabled disconnected dispatched docked dropped edited enabled ended "
    "entered exceeded expired failed finished inserted installed issued joined launched linked "
    "loaded located locked logged measured merged modified moved notified opened paused picked "
    "placed processed published raised received refunded registered rejected released removed "
    "renamed renewed reported requested reserved resolved restarted resumed returned saved scanned "
    "scheduled shipped signed started stopped submitted subscribed succeeded suspended "
    "transferred triggered unloaded unlocked updated uploaded validated verified";

bool is_past(std::string_view word) {
  if (word.size() > 2 && word.ends_with("ed"))
    return !is_among(word, kOnlyEndInEd) && !word.ends_with("speed");
  if (is_among(word, kOtherPasts)) return true;
  if (!is_among(word, kIrregular)) return false;
  const Texts forms = split(kIrregular, ' ');
  return (std::ranges::find(forms, word) - forms.begin()) % 2 == 1;
}

std::optional<std::string> past_of_stem(const std::string& stem) {
  if (stem.empty()) return std::nullopt;
  for (const std::string& form : {stem + 'd', stem + "ed", stem + stem.back() + "ed",
                                  stem.substr(0, stem.size() - 1) + "ied"}) {
    if (is_among(form, kRegular)) return form;
  }
  if (!is_among(stem, kIrregular) || is_past(stem)) return std::nullopt;
  const Texts forms = split(kIrregular, ' ');
  return *(std::ranges::find(forms, stem) + 1);
}

}  // namespace

bool has_past_tense(std::string_view level) {
  return std::ranges::any_of(words_of(level), is_past);
}

std::optional<std::string> past_tense_of(std::string_view word) {
  for (const std::string_view ending : {"", "s", "es", "ing"}) {
    if (!word.ends_with(ending)) continue;
    if (auto past = past_of_stem(std::string(word.substr(0, word.size() - ending.size()))))
      return past;
  }
  return std::nullopt;
}

}  // namespace switchyard::lint
