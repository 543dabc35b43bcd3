#include "jobs/export/citations.hpp"

#include <algorithm>
#include <array>

#include "core/letter_case.hpp"
#include "host/system_files.hpp"

namespace frazil {
namespace {

/// Lists are words with blanks between them.
struct Citation {
  /// Frazil's job types that follow it. "+NAME" is any job that was given that input or flag.
  const char* jobs;
  const char* others;  ///< words in another program's name, step or settings, in lower case
  const char* text;
};

constexpr const char* kAssessing = "refine refine-nonuniform refine-local reconstruct postprocess";

constexpr std::array kCitations{
    Citation{"", "relion",
             "Scheres SHW (2012). RELION: implementation of a Bayesian approach to cryo-EM structure "
             "determination. J Struct Biol 180, 519-530. doi:10.1016/j.jsb.2012.09.006"},
    Citation{"", "cryosparc",
             "Punjani A, Rubinstein JL, Fleet DJ, Brubaker MA (2017). cryoSPARC: algorithms for rapid "
             "unsupervised cryo-EM structure determination. Nat Methods 14, 290-296. doi:10.1038/nmeth.4169"},
    Citation{"", "use_motioncor2",
             "Zheng SQ et al. (2017). MotionCor2: anisotropic correction of beam-induced motion for improved "
             "cryo-electron microscopy. Nat Methods 14, 331-332. doi:10.1038/nmeth.4193"},
    Citation{
        "motion", "dose_weighting",
        "Grant T, Grigorieff N (2015). Measuring the optimal exposure for single particle cryo-EM using a "
        "2.6 Å reconstruction of rotavirus VP6. eLife 4, e06980. doi:10.7554/eLife.06980"},
    Citation{"ctf", "is_ctffind4 ctffind4",
             "Rohou A, Grigorieff N (2015). CTFFIND4: fast and accurate defocus estimation from electron "
             "micrographs. J Struct Biol 192, 216-221. doi:10.1016/j.jsb.2015.08.008"},
    Citation{"+templates", "",
             "Roseman AM (2003). Particle finding in electron micrographs using a fast local correlation "
             "algorithm. Ultramicroscopy 94, 225-236."},
    Citation{
        "train-picker", "topaz",
        "Bepler T et al. (2019). Positive-unlabeled convolutional neural networks for particle picking in "
        "cryo-electron micrographs. Nat Methods 16, 1153-1160. doi:10.1038/s41592-019-0575-8"},
    Citation{"ab-initio", "",
             "Elmlund H, Elmlund D, Bengio S (2013). PRIME: probabilistic initial 3D model generation for "
             "single-particle cryo-electron microscopy. Structure 21, 1299."},
    Citation{"refine refine-nonuniform refine-local", "refine3d",
             "Scheres SHW, Chen S (2012). Prevention of overfitting in cryo-EM structure determination. Nat "
             "Methods 9, 853-854. doi:10.1038/nmeth.2115"},
    Citation{"refine-nonuniform", "",
             "Kucukelbir A, Sigworth FJ, Tagare HD (2012). A Bayesian adaptive basis algorithm for single "
             "particle reconstruction. J Struct Biol 179, 56."},
    Citation{"refine-ctf +refine-ctf", "ctfrefine",
             "Zivanov J, Nakane T, Scheres SHW (2020). Estimation of high-order aberrations and anisotropic "
             "magnification from cryo-EM data sets in RELION-3.1. IUCrJ 7, 253-267. "
             "doi:10.1107/S2052252520000081"},
    Citation{
        "polish", "polish",
        "Zivanov J, Nakane T, Scheres SHW (2019). A Bayesian approach to beam-induced motion correction in "
        "cryo-EM single-particle analysis. IUCrJ 6, 5-17. doi:10.1107/S205225251801463X"},
    Citation{
        "+ewald", "",
        "Russo CJ, Henderson R (2018). Ewald sphere correction using a single side-band image processing "
        "algorithm. Ultramicroscopy 187, 26-33."},
    Citation{
        "subtract", "",
        "Bai XC, Rajendra E, Yang G, Shi Y, Scheres SHW (2015). Sampling the conformational space of the "
        "catalytic subunit of human γ-secretase. eLife 4, e11182."},
    Citation{"variability", "",
             "Tagare HD, Kucukelbir A, Sigworth FJ, Wang H, Rao M (2015). Directly reconstructing principal "
             "components of heterogeneous particles from cryo-EM images. J Struct Biol 191, 245-262. "
             "doi:10.1016/j.jsb.2015.05.007"},
    Citation{
        "flex", "",
        "Jin Q et al. (2014). Iterative elastic 3D-to-2D alignment method using normal modes for studying "
        "structural dynamics of large macromolecular complexes. Structure 22, 496-506."},
    Citation{
        "local-resolution", "",
        "Cardone G, Heymann JB, Steven AC (2013). One number does not fit all: mapping local variations in "
        "resolution in cryo-EM reconstructions. J Struct Biol 184, 226-236."},
    Citation{
        kAssessing, "postprocess",
        "Rosenthal PB, Henderson R (2003). Optimal determination of particle orientation, absolute hand, "
        "and contrast loss in single-particle electron cryomicroscopy. J Mol Biol 333, 721-745. "
        "doi:10.1016/j.jmb.2003.07.013"},
    Citation{kAssessing, "postprocess",
             "Chen S et al. (2013). High-resolution noise substitution to measure overfitting and validate "
             "resolution in 3D structure determination by single particle electron cryomicroscopy. "
             "Ultramicroscopy 135, 24-35. doi:10.1016/j.ultramic.2013.06.004"}};

std::vector<std::string> cited(const char* Citation::* list, const std::vector<std::string>& words) {
  std::vector<std::string> texts;
  for (const Citation& citation : kCitations) {
    if (std::ranges::find_first_of(words, split_at(citation.*list, " ")) != words.end())
      texts.emplace_back(citation.text);
  }
  return texts;
}

}  // namespace

std::vector<std::string> citations_for(const PastJob& job) {
  if (job.record.type == "external") {
    const std::string step = job.setting("step");
    std::vector<std::string> words =
        split_at(lower_case(job.setting("program") + " " + step + " " + job.setting("settings")), " -");
    std::ranges::copy(split_at(step, "_"), std::back_inserter(words));
    return cited(&Citation::others, words);
  }
  std::vector<std::string> words{job.record.type};
  for (const auto& input : job.record.inputs) words.push_back("+" + input.first);
  for (const std::string& flag : job.record.given) {
    if (const std::string value = job.setting(flag); value != "no" && value != "none")
      words.push_back("+" + flag);
  }
  return cited(&Citation::jobs, words);
}

std::vector<std::string> assessment_citations() {
  return cited(&Citation::jobs, {"postprocess"});
}

}  // namespace frazil
