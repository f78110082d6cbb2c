//! A throwaway chain of certificates in the shape of Apple's, and the merchant's API key.

use aws_lc_rs::{
    rand::SystemRandom,
    signature::{
        ECDSA_P256_SHA256_FIXED, ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair, KeyPair as _, UnparsedPublicKey,
    },
};
use base64::{Engine, engine::general_purpose::STANDARD};
use rcgen::{
    BasicConstraints, CertificateParams, CustomExtension, DnType, IsCa, Issuer, KeyPair, KeyUsagePurpose,
    PKCS_ECDSA_P256_SHA256, PKCS_ECDSA_P384_SHA384, date_time_ymd,
};
use serde_json::{Value, json};

use crate::jws;

const WORKS: &str = "the library supports these curves";
const LEAF_MARK: &[u64] = &[1, 2, 840, 113_635, 100, 6, 11, 1];
const INTERMEDIATE_MARK: &[u64] = &[1, 2, 840, 113_635, 100, 6, 2, 1];
/// What a developer's certificate has in their place.
const DEVELOPERS_MARK: &[u64] = &[1, 2, 840, 113_635, 100, 6, 1, 4];
/// The certificates outlast any time that the clock can be moved to.
const YEARS: (i32, i32) = (2015, 2200);
/// The year at whose start a [`Flaw::ExpiredLeaf`] runs out.
pub(super) const EXPIRED_IN: i32 = 2019;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Flaw {
    UnmarkedLeaf,
    UnmarkedIntermediate,
    IntermediateIsNoAuthority,
    ExpiredLeaf,
}

pub struct Key(EcdsaKeyPair, Vec<u8>);

impl Key {
    fn of(pair: &KeyPair) -> Self {
        let der = pair.serialize_der();
        Self(EcdsaKeyPair::from_pkcs8(&ECDSA_P256_SHA256_FIXED_SIGNING, &der).expect(WORKS), der)
    }

    pub fn generate() -> Self {
        Self::of(&KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256).expect(WORKS))
    }

    /// PKCS#8 in bare base64.
    pub fn private_text(&self) -> String {
        STANDARD.encode(&self.1)
    }

    pub(super) fn has_signed(&self, message: &[u8], signature: &[u8]) -> bool {
        UnparsedPublicKey::new(&ECDSA_P256_SHA256_FIXED, self.0.public_key()).verify(message, signature).is_ok()
    }
}

pub struct Root {
    issuer: Issuer<'static, KeyPair>,
    /// DER in bare base64.
    pub text: String,
}

/// A leaf's key, with its certificate and those above it.
pub struct Chain(Key, [String; 3]);

fn params(name: &str, is_authority: bool, mark: Option<&[u64]>) -> CertificateParams {
    let mut params = CertificateParams::default();
    params.distinguished_name.push(DnType::CommonName, name);
    (params.not_before, params.not_after) = (date_time_ymd(YEARS.0, 1, 1), date_time_ymd(YEARS.1, 1, 1));
    params.is_ca = if is_authority { IsCa::Ca(BasicConstraints::Unconstrained) } else { IsCa::ExplicitNoCa };
    params.key_usages =
        vec![if is_authority { KeyUsagePurpose::KeyCertSign } else { KeyUsagePurpose::DigitalSignature }];
    params.use_authority_key_identifier_extension = true;
    // The mark's content is an ASN.1 NULL.
    params.custom_extensions.extend(mark.map(|oid| CustomExtension::from_oid_content(oid, vec![5, 0])));
    params
}

impl Root {
    pub fn generate() -> Self {
        let (params, key) =
            (params("Simulated root", true, None), KeyPair::generate_for(&PKCS_ECDSA_P384_SHA384).expect(WORKS));
        let text = STANDARD.encode(params.self_signed(&key).expect(WORKS).der());
        Self { issuer: Issuer::new(params, key), text }
    }

    pub fn issue(&self, flaw: Option<Flaw>) -> Chain {
        let mark = |mark, lost_by| Some(if flaw == Some(lost_by) { DEVELOPERS_MARK } else { mark });
        let is_authority = flaw != Some(Flaw::IntermediateIsNoAuthority);
        let middle =
            params("Simulated intermediate", is_authority, mark(INTERMEDIATE_MARK, Flaw::UnmarkedIntermediate));
        let middle_key = KeyPair::generate_for(&PKCS_ECDSA_P384_SHA384).expect(WORKS);
        let middle_text = STANDARD.encode(middle.signed_by(&middle_key, &self.issuer).expect(WORKS).der());
        let mut leaf = params("Simulated App Store", false, mark(LEAF_MARK, Flaw::UnmarkedLeaf));
        if flaw == Some(Flaw::ExpiredLeaf) {
            leaf.not_after = date_time_ymd(EXPIRED_IN, 1, 1);
        }
        let key = KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256).expect(WORKS);
        let leaf_text = STANDARD.encode(leaf.signed_by(&key, &Issuer::new(middle, middle_key)).expect(WORKS).der());
        Chain(Key::of(&key), [leaf_text, middle_text, self.text.clone()])
    }
}

impl Chain {
    pub fn sign(&self, payload: &Value) -> String {
        jws::write(&json!({ "alg": "ES256", "x5c": self.1 }), payload, |message| {
            self.0.0.sign(&SystemRandom::new(), message).expect(WORKS).as_ref().to_vec()
        })
    }
}
