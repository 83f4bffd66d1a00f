//! A store in S3, Google Cloud Storage or Azure, set up from the environment as each one's own tools are.

use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail};
use futures::{StreamExt, TryStreamExt};
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey};
use object_store::azure::MicrosoftAzureBuilder;
use object_store::gcp::GoogleCloudStorageBuilder;
use object_store::path::Path;
use object_store::prefix::PrefixStore;
use object_store::{Error, ObjectStore, ObjectStoreExt, RetryConfig};
use prost::bytes::Bytes;
use url::Url;

use super::{Operation, check_key};
use crate::plugin::JobResult;

/// After this many failures in a row the store is taken to be down, and is left alone for a while.
/// Otherwise every request of a long replay would wait out its own retries.
const FAILURES_WHEN_DOWN: u32 = 4;
const REST_WHEN_DOWN: Duration = Duration::from_secs(10);

pub struct Bucket {
    objects: PrefixStore<Box<dyn ObjectStore>>,
    failures_in_a_row: Cell<u32>,
    latest_failure: RefCell<Option<(Instant, String)>>,
}

impl Bucket {
    pub fn open(url: &Url) -> Result<Self> {
        let retry = RetryConfig { max_retries: 3, retry_timeout: Duration::from_secs(15), ..RetryConfig::default() };
        let name = url.host_str().unwrap_or_default();
        let objects: Box<dyn ObjectStore> = match url.scheme() {
            "s3" | "gs" | "az" | "azblob" if name.is_empty() => bail!("it names no bucket"),
            "s3" => Box::new(s3_from_env().with_bucket_name(name).with_retry(retry).build()?),
            "gs" => Box::new(GoogleCloudStorageBuilder::from_env().with_bucket_name(name).with_retry(retry).build()?),
            "az" | "azblob" => {
                Box::new(MicrosoftAzureBuilder::from_env().with_container_name(name).with_retry(retry).build()?)
            }
            _ => bail!("a store is a folder, or a URL that starts with file://, s3://, gs:// or azblob://"),
        };
        let objects = PrefixStore::new(objects, Path::from_url_path(url.path())?);
        Ok(Self { objects, failures_in_a_row: Cell::new(0), latest_failure: RefCell::new(None) })
    }

    pub async fn run(&self, operation: Operation) -> Result<JobResult> {
        let path = Path::parse(check_key(operation.key())?)?;
        if let Some((at, cause)) = &*self.latest_failure.borrow()
            && self.failures_in_a_row.get() >= FAILURES_WHEN_DOWN
            && at.elapsed() < REST_WHEN_DOWN
        {
            bail!("{cause}");
        }
        let result = self.attempt(operation, &path).await;
        self.failures_in_a_row.set(if result.is_ok() { 0 } else { self.failures_in_a_row.get() + 1 });
        result.map_err(|error| {
            let cause = describe(error);
            self.latest_failure.replace(Some((Instant::now(), cause.clone())));
            anyhow!(cause)
        })
    }

    async fn attempt(&self, operation: Operation, path: &Path) -> Result<JobResult, Error> {
        match operation {
            Operation::PutPayload(_, body) | Operation::Put(_, body) => {
                drop(self.objects.put(path, body.into()).await?)
            }
            Operation::LookUp(_) => match self.objects.head(path).await {
                Err(Error::NotFound { .. }) => return Ok(JobResult::Absent),
                found => drop(found?),
            },
            Operation::DeleteFolder(_) => {
                let paths = self.objects.list(Some(path)).map_ok(|object| object.location).boxed();
                self.objects.delete_stream(paths).try_for_each(async |_| Ok(())).await?;
            }
        }
        Ok(JobResult::Done)
    }

    pub async fn read(&self, key: &str) -> Result<Option<Bytes>> {
        let path = Path::parse(check_key(key)?)?;
        match async { self.objects.get(&path).await?.bytes().await }.await {
            Ok(body) => Ok(Some(body)),
            Err(error) if lacks_object(&error) => Ok(None),
            Err(error) => bail!("cannot read {key} from the store: {}", describe(error)),
        }
    }
}

/// An endpoint that says `http://` means it.
fn s3_from_env() -> AmazonS3Builder {
    let builder = AmazonS3Builder::from_env();
    let endpoints = [AmazonS3ConfigKey::S3Endpoint, AmazonS3ConfigKey::Endpoint];
    match endpoints.iter().find_map(|key| builder.get_config_value(key)) {
        Some(endpoint) if endpoint.starts_with("http://") => builder.with_allow_http(true),
        _ => builder,
    }
}

/// A bucket that does not exist is "not found" too.
fn lacks_object(error: &Error) -> bool {
    matches!(error, Error::NotFound { .. })
        && !matches!(element(&error.to_string(), "Code"), Some("NoSuchBucket" | "ContainerNotFound"))
}

/// From the XML with which all three kinds of store explain a refusal.
fn element<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    Some(text.split_once(&format!("<{name}>"))?.1.split_once('<')?.0)
}

/// The server's own words, if it answered. Otherwise each error repeats the text of its source, except the last,
/// which says most.
fn describe(error: Error) -> String {
    let error = anyhow::Error::from(error);
    let (whole, cause) = (error.to_string(), error.root_cause().to_string());
    match element(&whole, "Code").zip(element(&whole, "Message")) {
        Some((code, message)) => format!("{code}: {message}"),
        None if whole.contains(&cause) => whole,
        None => format!("{whole}: {cause}"),
    }
}
