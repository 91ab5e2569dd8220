#include "daemon/assets/sound/undecoded.h"

#include "base/memory.h"
#include "schema/names.h"

#define KIND(kind) kind, "is " kind ", which streamd does not decode; export it as Ogg, FLAC or WAV"

/* Extensions that other kinds of file often have, such as .mod for a game's mod, are here too:
 * they only lead to a notice. */
static const struct {
    const char *kind, *problem;
    const char *extensions[12];
    struct {
        size_t offset;
        const char *text;
    } signatures[10];
} kinds[] = {
    {KIND("tracker music"),
     {".mod", ".xm", ".it", ".s3m", ".mo3", ".mptm", ".umx", ".mtm", ".669", ".med", ".stm"},
     {{0, "Extended Module"},
      {0, "IMPM"},
      {0, "MO3"},
      {44, "SCRM"},
      {1080, "M.K."},
      {1080, "M!K!"},
      {1080, "FLT"},
      {1081, "CHN"}}},
    {KIND("MIDI music"),
     {".mid", ".midi", ".rmi", ".xmi", ".mus"},
     {{0, "MThd"}, {8, "RMID"}, {0, "MUS\032"}}},
    {KIND("chip music"),
     {".nsf", ".spc", ".vgm", ".vgz", ".gbs", ".sid"},
     {{0, "NESM\032"}, {0, "SNES-SPC"}, {0, "Vgm "}}},
    {KIND("AAC or MP4"), {".aac", ".m4a"}, {{4, "ftyp"}, {0, "\377\361"}, {0, "\377\371"}}},
    {KIND("Windows Media"), {".wma", ".xwma", ".xma"}, {{0, "\x30\x26\xb2\x75"}, {8, "XWMA"}}},
    {KIND("Matroska or WebM"), {".mka", ".weba"}, {{0, "\x1a\x45\xdf\xa3"}}},
    {KIND("Speex"), {".spx"}, {{28, "Speex   "}}},
    {KIND("WavPack, Monkey's Audio or Musepack"),
     {".wv", ".ape", ".mpc"},
     {{0, "wvpk"}, {0, "MAC "}, {0, "MPCK"}}},
    {KIND("audio for FMOD, Wwise or XACT"),
     {".fsb", ".bank", ".wem", ".bnk", ".xwb"},
     {{0, "FSB"}, {8, "FEV "}, {0, "BKHD"}, {0, "WBND"}}},
};

const char *undecoded_sound_kind(const char *name)
{
    const char *extension = strrchr(name, '.');
    for (size_t i = 0; extension && i < COUNT_OF(kinds); i++)
        for (const char *const *known = kinds[i].extensions; *known; known++)
            if (names_equal(extension, *known))
                return kinds[i].kind;
    return NULL;
}

const char *undecoded_sound_problem(reader_t *reader)
{
    char start[1100] = {0};
    reader_read(reader, 0, start, sizeof start);
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        for (size_t k = 0; kinds[i].signatures[k].text; k++) {
            const char *text = kinds[i].signatures[k].text;
            if (memcmp(start + kinds[i].signatures[k].offset, text, strlen(text)) == 0)
                return kinds[i].problem;
        }
    return NULL;
}
