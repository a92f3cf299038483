//! What a request costs.

use serde::{Deserialize, Serialize};

/// US dollars for a million tokens.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Price {
    pub input: f64,
    pub output: f64,
    pub cache_read: Option<f64>,
    pub cache_write: Option<f64>,
}

/// A model's prices, which may rise with the length of a request.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Tariff {
    pub base: Price,
    /// Each applies to the whole of a request with more input tokens than its number.
    tiers: [Option<(u64, Price)>; 2],
    is_configured: bool,
}

impl Tariff {
    pub(crate) fn configured(base: Price) -> Self {
        Self { base, tiers: [None; 2], is_configured: true }
    }

    /// `tiers` rise, and start with the base price.
    pub(crate) fn listed(tiers: Vec<(u64, Price)>) -> Option<Self> {
        let (base, tiers) = (tiers.first()?.1, [tiers.get(1).copied(), tiers.get(2).copied()]);
        Some(Self { base, tiers, is_configured: false })
    }

    /// The price to count a request by. None where the provider's own figure is the better one.
    pub fn price(&self, input_tokens: u64, has_reported_cost: bool) -> Option<Price> {
        if has_reported_cost && !self.is_configured {
            return None;
        }
        let tier = self.tiers.iter().flatten().rfind(|(above, _)| input_tokens > *above);
        Some(tier.map_or(self.base, |(_, price)| *price))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_config_beats_the_provider_which_beats_the_table() {
        let price = |input| Price { input, output: 1.0, cache_read: None, cache_write: None };
        let listed = Tariff::listed(vec![(0, price(1.0)), (10, price(2.0)), (20, price(3.0))]);
        let inputs = [10, 11, 21].map(|tokens| listed.unwrap().price(tokens, false).unwrap().input);
        assert_eq!(inputs, [1.0, 2.0, 3.0]);
        assert_eq!(listed.unwrap().price(1, true), None);
        assert_eq!(Tariff::configured(price(5.0)).price(99, true), Some(price(5.0)));
    }
}
