//! Verifying what Apple has signed.
//!
//! Certificates are checked as of the payload's `signedDate`, and not for revocation. A device keeps a transaction for
//! longer than Apple's signing certificate lasts, and every purchase is confirmed by the API anyway.

use aws_lc_rs::signature::{ECDSA_P256_SHA256_FIXED, UnparsedPublicKey};
use base64::{Engine, engine::general_purpose::STANDARD};
use sha2::{Digest, Sha256};
use x509_parser::prelude::{ASN1Time, FromDer, X509Certificate};

use super::Apple;
use crate::transport::{json::Object, jws::Jws, keys};

/// Apple's root also stands behind every developer's certificate. Only these two marks tell the App Store's from those.
const LEAF_MARK: &str = "1.2.840.113635.100.6.11.1";
const INTERMEDIATE_MARK: &str = "1.2.840.113635.100.6.2.1";
/// The SHA-256 of Apple Root CA - G3.
const APPLES_ROOT: &str = "63343abfb89a6a03ebb57e9b3f5fa7be7c4f5c756f3017b3a8c488c3653e9179";

/// The DER of each certificate in one file.
pub(super) struct Roots(Vec<Vec<u8>>);

impl TryFrom<String> for Roots {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let blocks = keys::blocks(&text)?;
        let are_authorities = blocks.iter().all(|der| certificate(der).is_some_and(|root| root.is_ca()));
        if are_authorities { Ok(Self(blocks)) } else { Err("is not a root certificate: give AppleRootCA-G3.cer") }
    }
}

impl Roots {
    pub(super) fn has_apples(&self) -> bool {
        self.0.iter().any(|der| hex::encode(Sha256::digest(der)) == APPLES_ROOT)
    }
}

fn certificate(der: &[u8]) -> Option<X509Certificate<'_>> {
    X509Certificate::from_der(der).ok().filter(|(rest, _)| rest.is_empty()).map(|(_, certificate)| certificate)
}

fn has_mark(certificate: &X509Certificate<'_>, mark: &str) -> bool {
    certificate.extensions().iter().any(|extension| extension.oid.to_id_string() == mark)
}

fn is_issued_by(certificate: &X509Certificate<'_>, issuer: &X509Certificate<'_>, at: ASN1Time) -> bool {
    issuer.is_ca()
        && certificate.issuer() == issuer.subject()
        && certificate.validity().is_valid_at(at)
        && issuer.validity().is_valid_at(at)
        && certificate.verify_signature(Some(issuer.public_key())).is_ok()
}

impl Apple {
    /// The payload, if the App Store has signed it. The root in its header is ignored, and our own are used.
    pub(super) fn verified(&self, text: &str) -> Option<Object> {
        let Jws { header, payload, signed, signature } = Jws::parse(text)?;
        let [leaf, intermediate, _] = header.get::<[String; 3]>("x5c")?.map(|text| STANDARD.decode(text).ok());
        let (leaf, intermediate) = leaf.zip(intermediate)?;
        let (leaf, intermediate) = certificate(&leaf).zip(certificate(&intermediate))?;
        let at = ASN1Time::from_timestamp(payload.time("signedDate")?.0 / 1000).ok()?;
        let mut roots = self.root_certificates.0.iter().flat_map(|file| &file.0).filter_map(|der| certificate(der));
        let key = UnparsedPublicKey::new(&ECDSA_P256_SHA256_FIXED, &leaf.public_key().subject_public_key.data);
        let is_sound = header.is("alg", "ES256")
            && has_mark(&leaf, LEAF_MARK)
            && has_mark(&intermediate, INTERMEDIATE_MARK)
            && key.verify(signed, &signature).is_ok()
            && is_issued_by(&leaf, &intermediate, at)
            && roots.any(|root| is_issued_by(&intermediate, &root, at));
        is_sound.then_some(payload)
    }
}
