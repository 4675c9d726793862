//! Any model behind one type, so that each generic function is bound once.

use latentmix::{
    Data, Efa, Error, Fit, Fmm, FmmParameters, Gom, GomParameters, Lca, LcaParameters, Parameter, Parameters,
    Prediction, Result, Rows, Sample, Search, Spec, Surface,
};
use serde::{Deserialize, Serialize};

#[derive(Clone, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AnySpec {
    Lca(Lca),
    Gom(Gom),
    Fmm(Fmm),
    Efa(Efa),
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AnyParameters {
    Lca(LcaParameters),
    Gom(GomParameters),
    Fmm(FmmParameters),
}

/// Parameters of one known kind.
pub trait Kind: Clone {
    fn wrap(self) -> AnyParameters;
    fn of(any: &AnyParameters) -> Result<&Self>;
}

macro_rules! kinds {
    ($($variant:ident $kind:ty),+) => {$(
        impl Kind for $kind {
            fn wrap(self) -> AnyParameters {
                AnyParameters::$variant(self)
            }

            fn of(any: &AnyParameters) -> Result<&Self> {
                match any {
                    AnyParameters::$variant(parameters) => parameters.check().map(|()| parameters),
                    _ => Err(Error::Model("these parameters are of another kind of model".into())),
                }
            }
        }
    )+};
}
kinds!(Lca LcaParameters, Gom GomParameters, Fmm FmmParameters);

macro_rules! each {
    ($type:ident [$($variant:ident)+], $value:expr, $inner:ident => $body:expr) => {
        match $value {
            $($type::$variant($inner) => $body,)+
        }
    };
}

macro_rules! delegate {
    ($value:expr, $inner:ident => $body:expr) => {
        each!(AnyParameters [Lca Gom Fmm], $value, $inner => $body)
    };
}

impl Spec for AnySpec {
    type Parameters = AnyParameters;

    fn check(&self, data: &Data, search: &Search) -> Result<()> {
        each!(Self [Lca Gom Fmm Efa], self, spec => spec.check(data, search))
    }

    fn smaller(&self, data: &Data) -> Option<Self> {
        match self {
            Self::Lca(spec) => spec.smaller(data).map(Self::Lca),
            Self::Gom(spec) => spec.smaller(data).map(Self::Gom),
            Self::Fmm(spec) => spec.smaller(data).map(Self::Fmm),
            Self::Efa(spec) => spec.smaller(data).map(Self::Efa),
        }
    }

    fn estimate(
        &self,
        data: &Data,
        search: &Search,
        starts: &[AnyParameters],
        smaller: Option<&AnyParameters>,
    ) -> Result<Fit<AnyParameters>> {
        each!(Self [Lca Gom Fmm Efa], self, spec => {
            let starts: Vec<_> = starts.iter().map(|start| Kind::of(start).cloned()).collect::<Result<_>>()?;
            Ok(spec.estimate(data, search, &starts, smaller.map(Kind::of).transpose()?)?.map(Kind::wrap))
        })
    }

    fn surface<'a>(&self, data: &'a Data, parameters: &AnyParameters) -> Result<Surface<'a>> {
        each!(Self [Lca Gom Fmm Efa], self, spec => spec.surface(data, Kind::of(parameters)?))
    }
}

impl Parameters for AnyParameters {
    fn check(&self) -> Result<()> {
        delegate!(self, inner => inner.check())
    }

    fn class_proportions(&self) -> Vec<f64> {
        delegate!(self, inner => inner.class_proportions())
    }

    fn reordered(&self, order: &[usize]) -> Self {
        delegate!(self, inner => inner.reordered(order).wrap())
    }

    fn table(&self) -> Vec<Parameter> {
        delegate!(self, inner => inner.table())
    }

    fn predict(&self, data: &Data) -> Result<Prediction> {
        delegate!(self, inner => inner.predict(data))
    }

    fn sample(&self, rows: Rows, seed: u64) -> Result<Sample> {
        delegate!(self, inner => inner.sample(rows, seed))
    }
}
