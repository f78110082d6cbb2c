//! Throwaway RSA keys.

use std::sync::Arc;

use aws_lc_rs::{
    encoding::{AsDer, Pkcs8V1Der, PublicKeyX509Der},
    rand::SystemRandom,
    rsa::KeySize,
    signature::{KeyPair, RSA_PKCS1_2048_8192_SHA256, RSA_PKCS1_SHA256, RsaKeyPair, UnparsedPublicKey},
};
use base64::{Engine, engine::general_purpose::STANDARD};

const WORKS: &str = "the library supports 2048-bit keys";

#[derive(Debug, Clone)]
pub struct Rsa(Arc<RsaKeyPair>);

impl Rsa {
    pub fn generate() -> Self {
        Self(Arc::new(RsaKeyPair::generate(KeySize::Rsa2048).expect(WORKS)))
    }

    /// From PKCS#8.
    pub fn from_pem(pem: &str) -> Option<Self> {
        let body: String = pem.lines().filter(|line| !line.starts_with('-')).collect();
        Some(Self(Arc::new(RsaKeyPair::from_pkcs8(&STANDARD.decode(body).ok()?).ok()?)))
    }

    /// PKCS#8 in bare base64.
    pub fn private_text(&self) -> String {
        STANDARD.encode(AsDer::<Pkcs8V1Der<'_>>::as_der(&*self.0).expect(WORKS).as_ref())
    }

    /// SubjectPublicKeyInfo in bare base64.
    pub fn public_text(&self) -> String {
        STANDARD.encode(AsDer::<PublicKeyX509Der<'_>>::as_der(self.0.public_key()).expect(WORKS).as_ref())
    }

    /// The modulus and the exponent.
    pub(crate) fn public_parts(&self) -> [Vec<u8>; 2] {
        let key = self.0.public_key();
        [key.modulus().big_endian_without_leading_zero(), key.exponent().big_endian_without_leading_zero()]
            .map(Vec::from)
    }

    pub fn sign(&self, message: &[u8]) -> String {
        let mut signature = vec![0; self.0.public_modulus_len()];
        self.0.sign(&RSA_PKCS1_SHA256, &SystemRandom::new(), message, &mut signature).expect(WORKS);
        STANDARD.encode(signature)
    }

    pub fn signed(&self, message: &[u8], signature: &str) -> bool {
        let key = UnparsedPublicKey::new(&RSA_PKCS1_2048_8192_SHA256, self.0.public_key());
        key.verify(message, &STANDARD.decode(signature).unwrap_or_default()).is_ok()
    }
}
