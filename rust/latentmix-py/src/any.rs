//! Any model behind one type, so that each generic function is bound once.

use latentmix::{
    Data, Efa, Error, Fit, FmmParameters, Gom, GomParameters, ItemEfa, Mixture, MixtureParameters, Parameter,
    Parameters, Prediction, Result, Rows, Sample, Search, Spec, Surface,
};
use serde::Deserialize;

#[derive(Clone, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AnySpec {
    Mixture(Mixture),
    Gom(Gom),
    Efa(Efa),
    ItemEfa(ItemEfa),
}

#[derive(Clone)]
pub enum AnyParameters {
    Mixture(MixtureParameters),
    Gom(GomParameters),
}

fn other_kind() -> Error {
    Error::Model("these parameters are of another kind of model".into())
}

impl AnyParameters {
    pub fn mixture(&self) -> Result<&MixtureParameters> {
        if let Self::Mixture(parameters) = self { Ok(parameters) } else { Err(other_kind()) }
    }

    pub fn gom(&self) -> Result<&GomParameters> {
        if let Self::Gom(parameters) = self { Ok(parameters) } else { Err(other_kind()) }
    }
}

/// The parameters of one kind of spec.
trait Kind: Sized {
    fn of(any: &AnyParameters) -> Result<Self>;
    fn to_any(&self) -> Result<AnyParameters>;
}

impl Kind for MixtureParameters {
    fn of(any: &AnyParameters) -> Result<Self> {
        any.mixture().cloned()
    }

    fn to_any(&self) -> Result<AnyParameters> {
        Ok(AnyParameters::Mixture(self.clone()))
    }
}

impl Kind for GomParameters {
    fn of(any: &AnyParameters) -> Result<Self> {
        any.gom().cloned()
    }

    fn to_any(&self) -> Result<AnyParameters> {
        Ok(AnyParameters::Gom(self.clone()))
    }
}

/// An EFA's estimates are kept as a table.
impl Kind for FmmParameters {
    fn of(any: &AnyParameters) -> Result<Self> {
        any.mixture()?.as_factor_models().and_then(|mut groups| groups.pop()).ok_or_else(other_kind)
    }

    fn to_any(&self) -> Result<AnyParameters> {
        MixtureParameters::try_from(self).map(AnyParameters::Mixture)
    }
}

macro_rules! each {
    ($type:ident [$($variant:ident)+], $value:expr, $inner:ident => $body:expr) => {
        match $value {
            $($type::$variant($inner) => $body,)+
        }
    };
}

impl Spec for AnySpec {
    type Parameters = AnyParameters;

    fn check(&self, data: &Data, search: &Search) -> Result<()> {
        each!(Self [Mixture Gom Efa ItemEfa], self, spec => spec.check(data, search))
    }

    fn smaller(&self, data: &Data) -> Option<Self> {
        match self {
            Self::Mixture(spec) => spec.smaller(data).map(Self::Mixture),
            Self::Gom(spec) => spec.smaller(data).map(Self::Gom),
            Self::Efa(spec) => spec.smaller(data).map(Self::Efa),
            Self::ItemEfa(spec) => spec.smaller(data).map(Self::ItemEfa),
        }
    }

    fn start_from(&self, other: &Self, estimates: &AnyParameters) -> Option<AnyParameters> {
        match (self, other) {
            (Self::Efa(spec), Self::Efa(other)) => spec.start_from(other, &Kind::of(estimates).ok()?)?.to_any().ok(),
            (Self::ItemEfa(spec), Self::ItemEfa(other)) => {
                spec.start_from(other, estimates.mixture().ok()?)?.to_any().ok()
            }
            _ => None,
        }
    }

    fn estimate(
        &self,
        data: &Data,
        search: &Search,
        starts: &[AnyParameters],
        smaller: Option<&AnyParameters>,
    ) -> Result<Fit<AnyParameters>> {
        each!(Self [Mixture Gom Efa ItemEfa], self, spec => {
            let starts: Vec<_> = starts.iter().map(Kind::of).collect::<Result<_>>()?;
            let fit = spec.estimate(data, search, &starts, smaller.map(Kind::of).transpose()?.as_ref())?;
            let parameters = fit.parameters.to_any()?;
            Ok(fit.map(|_| parameters))
        })
    }

    fn surface<'a>(&self, data: &'a Data, parameters: &AnyParameters) -> Result<Surface<'a>> {
        each!(Self [Mixture Gom Efa ItemEfa], self, spec => spec.surface(data, &Kind::of(parameters)?))
    }
}

impl Parameters for AnyParameters {
    fn check(&self) -> Result<()> {
        each!(Self [Mixture Gom], self, inner => inner.check())
    }

    fn class_proportions(&self) -> Vec<f64> {
        each!(Self [Mixture Gom], self, inner => inner.class_proportions())
    }

    fn reordered(&self, order: &[usize]) -> Self {
        match self {
            Self::Mixture(inner) => Self::Mixture(inner.reordered(order)),
            Self::Gom(inner) => Self::Gom(inner.reordered(order)),
        }
    }

    fn table(&self) -> Vec<Parameter> {
        each!(Self [Mixture Gom], self, inner => inner.table())
    }

    fn predict(&self, data: &Data) -> Result<Prediction> {
        each!(Self [Mixture Gom], self, inner => inner.predict(data))
    }

    fn sample(&self, rows: Rows, seed: u64) -> Result<Sample> {
        each!(Self [Mixture Gom], self, inner => inner.sample(rows, seed))
    }
}
