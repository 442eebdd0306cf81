#include "common/security/credentials.h"
#include "common/security/signer.h"
#include "common/text.h"
#include "tests/support/property.h"
#include "tests/support/testing.h"

namespace heddle {
namespace {

using namespace std::string_literals;

TEST(Ids, AreWrittenAndReadAsInHadoop) {
  const ApplicationId application{1700000000000, 12345};
  const ContainerId container{{application, 1}, (int64_t{3} << 40) + 7};
  EXPECT_EQ(ToString(AttemptId{{1700000000000, 1}, 1}), "appattempt_1700000000000_0001_000001");
  EXPECT_EQ(ToString(container), "container_e03_1700000000000_12345_01_000007");
  EXPECT_EQ(Must(ParseContainerId(ToString(container))), container);
  EXPECT_EQ(Must(ParseContainerId("container_1700000000000_12345_01_000007")).number, 7);
  EXPECT_EQ(Must(ParseApplicationId(" application_1700000000000_12345\n")), application);
  for (const char* bad : {"application_1", "application_1_x", "application_1_99999999999", "1_1",
                          "application_1_1/.."}) {
    EXPECT_FALSE(ParseApplicationId(bad)) << bad;
  }
}

TEST(Text, ShorteningKeepsCharactersWhole) {
  std::string text;
  for (int count = 0; count < 100; ++count) text += "é";
  EXPECT_EQ(Shorten(text, 39), "éé [... cut from 200 bytes ...] éé");
}

TEST(Signer, MatchesTheTestVectorOfRfc2202AcrossKeyChanges) {
  Signer signer;
  const std::string expected =
      "\xef\xfc\xdf\x6a\xe5\xeb\x2f\xa2\xd2\x74\x16\xd5\xf1\x84\xdf\x9c\x25\x9a\x7c\x79";
  const Token token{"what do ya want for nothing?", expected};
  EXPECT_TRUE(signer.Verify({1, "Jefe"}, token));
  EXPECT_TRUE(signer.Verify({1, "Jefe"}, token));
  EXPECT_FALSE(signer.Verify({1, "other"}, token));
  EXPECT_FALSE(signer.Verify({1, "Jefe"}, {token.identifier, ""}));
}

TEST(Credentials, UseHadoopsLengthsNotProtobufs) {
  EXPECT_EQ(SerializeCredentials({}), "HDTS\0\0\0"s);
  EXPECT_THAT(SerializeCredentials({{}, {{"k", std::string(70000, 'x')}}}),
              HasSubstr("\x01k\x8d\x01\x11\x70"));
  EXPECT_THAT(SerializeCredentials({{}, {{"k", std::string(128, 'x')}}}),
              HasSubstr("\x01k\x8f\x80"));
  EXPECT_EQ(Must(ParseCredentials("HDTS\x01\x08\x12\x06\x0a\x01k\x1a\x01s")).secrets.at("k"), "s");
}

TEST(Credentials, SurviveWritingAndRefuseTruncation) {
  CheckProperty([](const std::map<std::string, std::string>& secrets, const std::string& alias) {
    const Credentials credentials{{{alias, {"id", std::string(Pick(0, 300), 'p'), "kind", alias}}},
                                  secrets};
    const std::string bytes = SerializeCredentials(credentials);
    RC_ASSERT(Must(ParseCredentials(bytes)) == credentials);
    RC_ASSERT(!ParseCredentials(bytes.substr(0, Pick(1, static_cast<int>(bytes.size()) - 1)))
                   .has_value());
  });
}

}  // namespace
}  // namespace heddle
