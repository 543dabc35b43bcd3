// Every text format reads the same, however it was saved.
#include "formats/description.hpp"
#include "formats/fixture.hpp"
#include "formats/micrograph_match.hpp"
#include "formats/savings.hpp"

namespace frazil {
namespace {

struct TextSample {
  std::string name, text;
  std::string described;  // part of what `inspect --json` says of it
};

const std::string kPicksFound = R"("coordinate_px":[[10.5,20],[30,40]])";
const TextSample kPickTable{"picks.csv", "micrograph,x,y\na.mrc,10.5,20\na.mrc,30,40\n", kPicksFound};
const TextSample kDefectTable{"defects.txt", "1 2 3 4\n5 6 7 8\n", "[[1,2,3,4],[5,6,7,8]]"};

class SavedText : public FolderTest {
 protected:
  std::string described(const std::string& name, const std::string& text) const {
    return describe_as_json(put(name, text));
  }
};

TEST_F(SavedText, ReadsTheSameInEveryEncodingAndWithAnyLineEnds) {
  const std::vector<TextSample> samples{
      kPickTable,
      kDefectTable,
      {"a.star", "data_\nloop_\n_rlnImageName #1\n_rlnDefocusU #2\n1@a.mrcs 9000.5\n",
       R"("defocus_u_A":[9000.5])"},
      {"mtf.star", "data_mtf\nloop_\n_rlnResolutionInversePixel\n_rlnMtfValue\n0 1\n0.5 0.4\n",
       R"("rows":2)"},
      {"a.cbox",
       "data_cryolo\nloop_\n_CoordinateX\n_CoordinateY\n_Width\n_Height\n0.5 10 20 20\n20 30 20 20\n",
       kPicksFound},
      {"a.box", "0.5\t10\t20\t20\n20\t30\t20\t20\n", kPicksFound},
      {"A.BOX", "0.5 5 20 30\n20 25 20 30\n", kPicksFound},
      {"a.mdoc", "[FrameSet = 0]\nSubFramePath = X:\\a.tif\nPixelSpacing = 0.83\n", R"("pixel_size_A":0.83)"},
      {"epu.xml",
       "<MicroscopeImage>\n<microscopeData><gun><AccelerationVoltage>\n300000\n</AccelerationVoltage></gun>"
       "</microscopeData>\n</MicroscopeImage>\n",
       R"("voltage_kV":300)"},
      {"camera.txt", "CameraSizeX 64\nCameraSizeY 32\nBadPixels 1 2\n", "[[1,2,1,1]]"},
      {"camera.xml", "<defects>\n<point>1,2</point>\n</defects>\n", "[[1,2,1,1]]"},
      {"fsc.xml", "<fsc>\n<coordinate>\n<x>0.1</x>\n<y>0.9</y>\n</coordinate>\n</fsc>\n",
       R"("correlation":[0.9])"},
      {"a.csg", "group:\n  type: exposure\nresults:\n  ctf:\n    metafile: '>a.cs'\n    num_items: 3\n",
       R"("rows":3)"},
      {"a.pdb", "ATOM      1  N   ALA A   1      11.500   6.000  -6.500  1.00 10.00           N\nEND\n",
       "[11.5,6.0,-6.5]"},
      {"a.cif",
       "data_a\nloop_\n_atom_site.id\n_atom_site.type_symbol\n_atom_site.label_atom_id\n_atom_site.label_alt_"
       "id\n"
       "_atom_site.label_comp_id\n_atom_site.label_asym_id\n_atom_site.auth_seq_id\n_atom_site.Cartn_x\n"
       "_atom_site.Cartn_y\n_atom_site.Cartn_z\n_atom_site.occupancy\n_atom_site.B_iso_or_equiv\n"
       "1 N N . ALA A 1 11.5 6 -6.5 1 10\n",
       "[11.5,6.0,-6.5]"}};
  for (const auto& [name, text, part] : samples) {
    const std::string plain = described(name, text);
    EXPECT_NE(plain.find(part), std::string::npos) << plain;
    for (const auto& [how, saved] : savings_of(text)) {
      SCOPED_TRACE(testing::Message() << name << " with " << how);
      EXPECT_NO_THROW(EXPECT_EQ(described(name, saved), plain));
    }
  }
}

TEST_F(SavedText, TablesReadTheSameFromASpreadsheet) {
  for (const auto& [name, text, part] : {kPickTable, kDefectTable}) {
    const std::string commas = replaced(text, " ", ","), mark = "\xef\xbb\xbf";
    const std::size_t last = commas.rfind('\n', commas.size() - 2) + 1;
    const std::string quoted = '"' + replaced(replaced(commas, ",", "\",\""), "\n", "\"\n\"");
    for (const std::string& saved :
         {commas, replaced(commas, ",", "\t"), replaced(commas, ",", ";"), replaced(commas, ",", ", "),
          replaced(commas, "\n", ",,\n") + ",,,,\n", quoted.substr(0, quoted.size() - 1),
          mark + commas.substr(0, last) + mark + commas.substr(last)}) {
      EXPECT_NE(described(name, saved).find(part), std::string::npos) << saved;
    }
  }
  EXPECT_NE(described("a.csv", "sep=;\nX;Y\n10,5;20\n30;40\n").find(kPicksFound), std::string::npos);
}

TEST_F(SavedText, WhatWouldBeMisreadIsRefusedWithItsCause) {
  const std::vector<TextSample> samples{
      {"a.csv", kPickTable.text + "Total,40.5,60\n", "line 4 is a spreadsheet's \"Total\""},
      {"a.csv", kPickTable.text + ",40.5,60\n", "line 4 names no micrograph"},
      {"a.txt", "x\ty\n1,234\t5\n", "line 2 has \"1,234\""},
      {"a.mdoc", "[FrameSet = 0]\nExposureDose = 40,5\n", "ExposureDose is \"40,5\", with a comma"},
      {"a.star", "data_particles,,\nloop_,,\n_rlnImageName #1,,\n", "line 1 ends with a separator"}};
  for (const TextSample& sample : samples)
    EXPECT_TRUE(fails_with(sample.described, [&] { described(sample.name, sample.text); }));
}

TEST(SavedPicks, MayNameAMicrographByItsPathOnWindows) {
  const std::vector<std::filesystem::path> names{R"(D:\grid.1\b.mrc)"};
  const std::vector<MicrographAliases> micrographs{{"sums/a.mrc", {}}, {"sums/b.mrc", {}}};
  EXPECT_EQ(match_micrographs(names, micrographs, "picks.csv").at(0), 1U);
}

}  // namespace
}  // namespace frazil
