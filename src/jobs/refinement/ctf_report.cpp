#include "jobs/refinement/ctf_report.hpp"

#include <algorithm>
#include <numeric>

#include "core/format.hpp"

namespace frazil {
namespace {

constexpr std::array<const char*, kTermCount> kTermNames{
    "Beam tilt", "Trefoil",    "Defocus",      "Astigmatism", "Spherical aberration",
    "Tetrafoil", "Anisotropy", "Magnification"};

double anisotropy_percent(const Aberrations& change) {
  return 200 * std::hypot(change.stretch[0], change.stretch[1]);
}

std::string amount(Term term, const Aberrations& change, const OpticsGroup& optics) {
  constexpr double kQuotedAt = 1.0 / 3;  // 1/Å
  const auto& [odd, even, stretch] = change;
  const auto phase = [&](double a, double b, int order) {
    return formatted("{:.2f} rad at 3 Å", std::hypot(a, b) * std::pow(kQuotedAt, order));
  };
  switch (term) {
    case Term::kTilt:
      if (norm(optics.beam_tilt_mrad) == 0) return phase(odd[2], odd[3], 3);
      return formatted("now {:.3f}, {:.3f} mrad", optics.beam_tilt_mrad.x, optics.beam_tilt_mrad.y);
    case Term::kTrefoil:
      return phase(odd[4], odd[5], 3);
    case Term::kDefocus:
      return formatted("{:+.0f} Å", defocus_of(even[0], optics));
    case Term::kAstigmatism:
      return formatted("{:.0f} Å", 2 * defocus_of(std::hypot(even[1], even[2]), optics));
    case Term::kSpherical:
      return formatted("{:+.3f} mm", spherical_aberration_mm_of(even[3], optics));
    case Term::kTetrafoil:
      return phase(even[4], even[5], 4);
    case Term::kAnisotropy:
      return formatted("{:.2f}% along {:.0f}°", anisotropy_percent(change),
                       degrees(std::atan2(stretch[1], stretch[0])) / 2);
    case Term::kSize:
      break;
  }
  return formatted("{:+.2f}%", 100 * stretch[2]);
}

ReportTable trial_table(const CtfFindings& findings, const ParticleSet& set) {
  constexpr std::size_t kGroupsInFull = 2, kMostRows = 300;
  ReportTable table{
      .title = "What was tried",
      .header = {"Optics group", "Term", "Held-out gain", "Change"},
      .caption =
          "The gain is the log-likelihood that a fit adds to data that it was not made from. A term "
          "without a clear gain, or too small to matter, is left as it was."};
  if (!findings.offsets.empty()) {
    table.rows.push_back(
        {"All", "Each particle's defocus", formatted("{:.1f}", findings.defocus.held_out_gain),
         findings.defocus.kept ? formatted("with a prior of {:.0f} Å", findings.defocus_spread) : "none"});
  }
  for (std::size_t group = 0; group < set.optics.size() && table.rows.size() < kMostRows; ++group) {
    for (std::size_t term = 0; term < kTermCount; ++term) {
      const auto [gain, kept] = findings.groups[group].trials[term];
      if (!kept && (gain == 0 || set.optics.size() > kGroupsInFull)) continue;
      table.rows.push_back(
          {set.optics[group].name, kTermNames[term], formatted("{:.1f}", gain),
           kept ? amount(static_cast<Term>(term), findings.groups[group].change, set.optics[group])
                : "none"});
    }
  }
  return table;
}

/// The half-plane and its Friedel mate, with what the group's change explains of them beside it.
void add_phase_pictures(Gallery& gallery, const PhasePictures& measured, const Aberrations& change,
                        bool odd) {
  constexpr float kRange = 1;  // radians
  const int columns = measured.columns, rows = static_cast<int>(measured.centres.size()) / columns;
  const std::string kind = odd ? "Odd" : "Even";
  Picture seen{2 * columns,         rows,    std::vector<float>(2 * measured.centres.size()),
               kind + ", measured", -kRange, kRange};
  Picture fitted = seen;
  fitted.label = kind + ", fitted";
  for (int cell = 0; cell < std::ssize(measured.centres); ++cell) {
    const float phase = (odd ? measured.odd : measured.even)[cell];
    if (std::isnan(phase)) continue;
    const std::array basis = odd ? odd_basis(measured.centres[cell]) : even_basis(measured.centres[cell]);
    const double model =
        std::inner_product(basis.begin(), basis.end(), (odd ? change.odd : change.even).begin(), 0.0);
    const std::size_t at = std::size_t(cell / columns) * seen.width + columns + cell % columns;
    for (const auto& [picture, value] :
         {std::pair{&seen, phase}, {&fitted, static_cast<float>(std::remainder(model, 2 * kPi))}}) {
      picture->values[at] = value;
      picture->values[picture->values.size() - 1 - at] = odd ? -value : value;
    }
  }
  gallery.pictures.insert(gallery.pictures.end(), {seen, fitted});
}

void report_defoci(Job& job, const CtfFindings& findings) {
  double squares = 0;
  for (const double offset : findings.offsets) squares += square(offset);
  const double change =
      findings.defocus.kept ? std::sqrt(squares / static_cast<double>(findings.offsets.size())) : 0;
  job.result("defocus_change", change, "RMS change of defocus", "Å");
  if (!findings.defocus.kept) return;
  job.report().histogram({.title = "Change of each particle's defocus",
                          .x = {"Defocus (Å)"},
                          .count_label = "Particles",
                          .values = {findings.offsets.begin(), findings.offsets.end()}});
}

}  // namespace

void report_ctf_refinement(Job& job, const CtfFindings& findings, const ParticleSet& set) {
  Report& report = job.report();
  report.section("CTF refinement");
  job.result("ctf_changed", findings.any_kept(), "CTF changed");
  if (!findings.any_kept())
    job.progress().note("No change of the CTF stood up on held-out data, so it is as it was.");
  report.table(trial_table(findings, set));
  report_defoci(job, findings);
  double tilt = 0, anisotropy = 0;
  for (std::size_t group = 0; group < set.optics.size(); ++group) {
    tilt = std::max(tilt, norm(set.optics[group].beam_tilt_mrad));
    anisotropy = std::max(anisotropy, anisotropy_percent(findings.groups[group].change));
  }
  job.result("beam_tilt", tilt, tilt > 0 ? "Largest beam tilt" : "", "mrad");
  job.result("anisotropy", anisotropy, anisotropy > 0 ? "Largest anisotropy" : "", "%");
  for (const PhasePictures& measured : findings.pictures) {
    if (measured.centres.empty()) continue;
    Gallery gallery{.title = "Phase errors of " + set.optics[measured.group].name,
                    .columns = 4,
                    .caption =
                        "Over the Fourier plane, from −1 rad (black) to 1 rad (white), as first measured "
                        "against the other half set's map."};
    for (const bool odd : {true, false})
      add_phase_pictures(gallery, measured, findings.groups[measured.group].change, odd);
    report.gallery(gallery);
  }
}

}  // namespace frazil
