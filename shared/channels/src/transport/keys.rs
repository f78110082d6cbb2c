//! RSA keys and certificates as merchants get them: PEM or bare base64, PKCS#1 or PKCS#8, with any line ends.

use aws_lc_rs::{
    rand::SystemRandom,
    signature::{KeyPair, RSA_PKCS1_2048_8192_SHA256, RSA_PKCS1_SHA256, RsaKeyPair, UnparsedPublicKey},
};
use base64::{Engine, engine::general_purpose::STANDARD};
use serde::Deserialize;
use x509_parser::{prelude::*, public_key::RSAPublicKey};

const MIN_MODULUS_BYTES: usize = 256;

/// The DER of each PEM block, or of the whole text. Text around the blocks is skipped, as OpenSSL does.
pub(crate) fn blocks(text: &str) -> Result<Vec<Vec<u8>>, &'static str> {
    if text.contains("ENCRYPTED") && text.contains("-----") {
        return Err("is encrypted: take off its passphrase with `openssl pkey`");
    }
    // An environment variable often holds its line ends as `\n`.
    let text = text.replace("\\n", "\n").replace("\\r", "\n");
    let body = |block: &str| Some(block.split_once("-----")?.1.split_once("-----END ")?.0.to_owned());
    let bodies = match text.contains("-----BEGIN ") {
        true => text.split("-----BEGIN ").skip(1).map(body).collect(),
        false => vec![Some(text)],
    };
    let decode = |body: Option<String>| STANDARD.decode(body?.split_whitespace().collect::<String>()).ok();
    bodies.into_iter().map(decode).collect::<Option<_>>().ok_or("is not whole PEM or base64: copy it again")
}

fn key_pair(der: &[u8]) -> Option<RsaKeyPair> {
    RsaKeyPair::from_pkcs8(der).or_else(|_| RsaKeyPair::from_der(der)).ok()
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct PrivateKey(RsaKeyPair);

impl TryFrom<String> for PrivateKey {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let blocks = blocks(&text)?;
        match blocks.iter().find_map(|der| key_pair(der)) {
            Some(pair) => Ok(Self(pair)),
            None if blocks.iter().any(|der| PublicKey::from_der(der).is_some()) => {
                Err("is a public key or a certificate: give your private key")
            }
            None => Err("is not a whole RSA private key of 2048 bits or more"),
        }
    }
}

impl PrivateKey {
    /// PKCS#1 v1.5 with SHA-256, in base64.
    pub(crate) fn sign(&self, message: &[u8]) -> String {
        STANDARD.encode(self.signature(message))
    }

    pub(crate) fn signature(&self, message: &[u8]) -> Vec<u8> {
        let mut signature = vec![0; self.0.public_modulus_len()];
        let signed = self.0.sign(&RSA_PKCS1_SHA256, &SystemRandom::new(), message, &mut signature);
        signed.expect("a key that was checked signs any message");
        signature
    }

    pub(crate) fn pairs_with(&self, public: &PublicKey) -> bool {
        self.0.public_key().as_ref() == public.0
    }
}

/// An RSA public key, as PKCS#1.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct PublicKey(Vec<u8>);

impl PublicKey {
    fn from_der(der: &[u8]) -> Option<Self> {
        let pkcs1 = match (X509Certificate::from_der(der), SubjectPublicKeyInfo::from_der(der)) {
            (Ok((_, certificate)), _) => certificate.public_key().subject_public_key.data.to_vec(),
            (_, Ok((_, info))) => info.subject_public_key.data.to_vec(),
            _ => der.to_vec(),
        };
        let (_, key) = RSAPublicKey::from_der(&pkcs1).ok()?;
        (key.modulus.len() >= MIN_MODULUS_BYTES).then_some(Self(pkcs1))
    }

    /// `signature` is in base64.
    pub(crate) fn verifies(&self, message: &[u8], signature: &[u8]) -> bool {
        let key = UnparsedPublicKey::new(&RSA_PKCS1_2048_8192_SHA256, &self.0);
        STANDARD.decode(signature).is_ok_and(|signature| key.verify(message, &signature).is_ok())
    }
}

impl TryFrom<String> for PublicKey {
    type Error = &'static str;

    /// Also reads the key from a certificate. In a chain, the first certificate is the holder's.
    fn try_from(text: String) -> Result<Self, Self::Error> {
        let blocks = blocks(&text)?;
        if blocks.iter().any(|der| key_pair(der).is_some()) {
            return Err("is a private key: give the channel's public key");
        }
        blocks.first().and_then(|der| Self::from_der(der)).ok_or("is not a whole RSA public key of 2048 bits or more")
    }
}

pub(crate) struct Certificate {
    /// `None` for another algorithm than RSA.
    pub key: Option<PublicKey>,
    pub signed_with_rsa: bool,
    pub serial_hex: String,
    pub serial_decimal: String,
    /// As `CN=…,OU=…,O=…,C=…`, last attribute first.
    pub issuer: String,
}

/// A file of one or more certificates.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Certificates(pub Vec<Certificate>);

impl Certificates {
    /// The holder's own, which comes before those of its issuers.
    pub(crate) fn first(&self) -> &Certificate {
        &self.0[0]
    }

    pub(crate) fn is_of(&self, private: &PrivateKey) -> bool {
        self.first().key.as_ref().is_some_and(|key| private.pairs_with(key))
    }
}

impl TryFrom<String> for Certificates {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let read = blocks(&text)?.iter().map(|der| certificate(der)).collect::<Option<_>>();
        read.map(Self).ok_or("is not a whole X.509 certificate")
    }
}

fn certificate(der: &[u8]) -> Option<Certificate> {
    let (_, parsed) = X509Certificate::from_der(der).ok()?;
    let attribute = |attribute: &AttributeTypeAndValue<'_>| {
        let name = oid2abbrev(attribute.attr_type(), oid_registry()).unwrap_or_default();
        format!("{name}={}", attribute.as_str().unwrap_or_default())
    };
    let mut issuer: Vec<_> = parsed.issuer().iter_attributes().map(attribute).collect();
    issuer.reverse();
    Some(Certificate {
        key: PublicKey::from_der(der),
        signed_with_rsa: parsed.signature_algorithm.algorithm.to_id_string().starts_with("1.2.840.113549.1.1."),
        serial_hex: hex::encode_upper(parsed.serial.to_bytes_be()),
        serial_decimal: parsed.serial.to_string(),
        issuer: issuer.join(","),
    })
}
