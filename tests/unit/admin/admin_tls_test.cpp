// The admin port's server and the command line's client, over TLS on loopback.
#include <gtest/gtest.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <poll.h>
#include <sys/socket.h>

#include <future>

#include "control/net/http_server.h"
#include "control/remote/connection.h"
#include "tests/unit/scratch_folder.h"

namespace switchyard::net {
namespace {

class AdminTls : public ::testing::Test {
 protected:
  // Writes a self-signed certificate and its key into one file, and gives its path.
  std::string make_certificate(const char* name, const char* subject = "IP:127.0.0.1") {
    EVP_PKEY* const key = EVP_PKEY_Q_keygen(nullptr, nullptr, "ED25519");
    X509* const certificate = X509_new();
    X509_set_version(certificate, X509_VERSION_3);
    X509_gmtime_adj(X509_getm_notBefore(certificate), -3600);
    X509_gmtime_adj(X509_getm_notAfter(certificate), 3600);
    X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "CN", MBSTRING_ASC,
                               reinterpret_cast<const unsigned char*>(name), -1, -1, 0);
    X509_set_issuer_name(certificate, X509_get_subject_name(certificate));
    X509_set_pubkey(certificate, key);
    X509_EXTENSION* const names =
        X509V3_EXT_conf_nid(nullptr, nullptr, NID_subject_alt_name, subject);
    X509_add_ext(certificate, names, -1);
    X509_sign(certificate, key, nullptr);
    BIO* const file = BIO_new_file((folder_ / name).c_str(), "w");
    PEM_write_bio_X509(file, certificate);
    PEM_write_bio_PrivateKey(file, key, nullptr, nullptr, 0, nullptr, nullptr);
    BIO_free(file);
    X509_EXTENSION_free(names);
    X509_free(certificate);
    EVP_PKEY_free(key);
    return folder_ / name;
  }

  void serve_echo(const std::string& certificate) {
    server_.emplace(std::move(*io::listen_on({"127.0.0.1", 0})),
                    *load_admin_certificate(certificate, certificate), 1);
    server_->serve({[](const std::shared_ptr<HttpExchange>& exchange) {
      exchange->read_body(16 * kMiB, [exchange](HttpBody body) {
        exchange->respond({.body = std::move(body.text)});
      });
    }});
  }

  // The answer's body, or the error.
  std::string echo(const std::string& ca_file, const std::string& body = "echo") {
    const remote::Access access{.admin = "https://" + server_->bound().text(),
                                .ca_file = ca_file,
                                .token_file = folder_.write("token", "t")};
    Result<remote::Reply> reply = (*remote::Connection::open(access))->send("PUT", "/", body);
    return reply ? reply->body : reply.error().message;
  }

  ScratchFolder folder_;
  std::optional<HttpServer> server_;
};

TEST_F(AdminTls, CarriesBodiesLargerThanTheSocketsHold) {
  const std::string certificate = make_certificate("one");
  serve_echo(certificate);
  const std::string body(8 * kMiB, 'x');
  EXPECT_TRUE(echo(certificate, body) == body);
}

TEST_F(AdminTls, AConnectionIsKeptAndOutlastsItsCertificate) {
  const std::string first = make_certificate("first");
  const std::string second = make_certificate("second");
  serve_echo(first);
  HttpClient client({first});
  const ClientRequest request{"https://" + server_->bound().text(),
                              "PUT",
                              "/",
                              "echo",
                              "",
                              std::chrono::minutes(1),
                              std::chrono::minutes(1)};
  EXPECT_EQ(client.send(request).body, "echo");
  server_->set_certificate(*load_admin_certificate(second, second));
  EXPECT_EQ(client.send(request).body, "echo");
  EXPECT_EQ(HttpClient({first}).send(request).failure, ClientFailure::untrusted);
}

// As etcd does when it stops.
TEST_F(AdminTls, TheClientReplacesAConnectionThatWasClosedWithAnAlert) {
  const std::string path = make_certificate("one");
  const ServerCertificate certificate = *load_admin_certificate(path, path);
  const io::ListeningSocket listener = std::move(*io::listen_on({"127.0.0.1", 0}));
  HttpClient client({path});
  for (int round = 0; round < 2; ++round) {
    std::future<ClientReply> reply = std::async(std::launch::async, [&] {
      return client.send({"https://" + listener.bound.text(), "POST", "/", "", "",
                          std::chrono::minutes(1), std::chrono::minutes(1)});
    });
    pollfd watched{listener.descriptor.get(), POLLIN};
    poll(&watched, 1, -1);
    const Descriptor socket(accept(watched.fd, nullptr, nullptr));
    const std::unique_ptr<SSL, void (*)(SSL*)> tls(SSL_new(certificate->native()), SSL_free);
    SSL_set_fd(tls.get(), socket.get());
    SSL_accept(tls.get());
    char head[kKiB];
    ASSERT_GT(SSL_read(tls.get(), head, sizeof head), 0);
    constexpr Bytes kResponse = "HTTP/1.1 204 No Content\r\n\r\n";
    SSL_write(tls.get(), kResponse.data(), kResponse.size());
    EXPECT_EQ(reply.get().status, 204);
    SSL_shutdown(tls.get());
  }
}

TEST_F(AdminTls, TheClientTellsWhichOfItsOwnFilesIsWrong) {
  const std::string one = make_certificate("one");
  const std::string missing = folder_ / "missing";
  serve_echo(one);
  const std::pair<ClientTls, ClientFailure> rows[] = {
      {{missing}, ClientFailure::bad_ca_file},
      {{one, missing, one}, ClientFailure::bad_own_certificate},
      {{one, one, missing}, ClientFailure::bad_own_certificate},
      {{one, one, make_certificate("two")}, ClientFailure::bad_own_certificate},
      {{}, ClientFailure::untrusted},
  };
  const ClientRequest request{"https://" + server_->bound().text(),
                              "GET",
                              "/",
                              "",
                              "",
                              std::chrono::minutes(1),
                              std::chrono::minutes(1)};
  for (const auto& [tls, failure] : rows)
    EXPECT_EQ(HttpClient(tls).send(request).failure, failure) << tls.certificate << ' ' << tls.key;
}

TEST_F(AdminTls, ANewCertificateServesLaterConnections) {
  const std::string first = make_certificate("first");
  const std::string second = make_certificate("second");
  serve_echo(first);
  EXPECT_NE(echo(second).find("not trusted"), std::string::npos);
  server_->set_certificate(*load_admin_certificate(second, second));
  EXPECT_EQ(echo(second), "echo");
}

TEST_F(AdminTls, TheClientRefusesACertificateForAnotherAddress) {
  const std::string certificate = make_certificate("other", "IP:192.0.2.1");
  serve_echo(certificate);
  EXPECT_NE(echo(certificate).find("another name"), std::string::npos);
}

TEST_F(AdminTls, AKeyThatIsMissingOrAnothersIsRefusedByName) {
  const std::string certificate = make_certificate("one");
  for (const std::string& key : {folder_ / "missing", make_certificate("two")})
    EXPECT_NE(load_admin_certificate(certificate, key).error().message.find(key), key.npos);
}

}  // namespace
}  // namespace switchyard::net
